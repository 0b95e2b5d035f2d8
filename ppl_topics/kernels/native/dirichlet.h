// The twins of dirichlet.py, with a Dirichlet to a row.

constexpr Size SPECIAL_WORK = 4;  // a special function, in multiplications

INLINE Real row_total(const Table<const Real>& table, Size row) {
  Total total;
  for (Size at = 0; at < table.cols; at += WIDTH) {
    add(total, first_lanes(load(table.row(row) + at, table.end()), table.cols - at, 0));
  }
  return Real(value_of(total));
}

inline void expected_log(Call& call) {
  const auto given = call.input<Real>();
  const auto result = call.output<Real>(given.rows, given.cols);
  const Chunks chunks(given.rows, given.rows * given.cols * SPECIAL_WORK);
  call.in_parallel(chunks.count, [&](Size chunk) {
    const Size end = chunks.first(chunk + 1);
    for (Size row = chunks.first(chunk); row < end; ++row) {
      const Vector of_total = digamma(every(row_total(given, row)));
      for (Size at = 0; at < given.cols; at += WIDTH) {
        const Vector values = load(given.row(row) + at, given.end());
        store(result.row(row) + at, result.row(end), digamma(values) - of_total);
      }
    }
  });
}

inline void divergence(Call& call) {
  const auto posterior = call.input<Real>();
  const Size size = posterior.cols;
  const auto prior = call.input<Real>(ANY, size), mean_log = call.input<Real>(posterior.rows, size);
  const auto result = call.output<Real>(posterior.rows);
  const bool shared = prior.rows == 1;
  Call::require(shared || prior.rows == posterior.rows, "the prior has the wrong shape");

  std::vector<Real> of_shared(shared ? padded(size) : 0);
  for (Size at = 0; shared && at < size; at += WIDTH) {
    store(&of_shared[at], log_gamma(load(prior.data + at, prior.end())));
  }
  const Real shared_total = shared ? row_total(prior, 0) : 0;
  const Chunks chunks(posterior.rows, posterior.rows * size * SPECIAL_WORK);
  call.in_parallel(chunks.count, [&](Size chunk) {
    for (Size row = chunks.first(chunk); row < chunks.first(chunk + 1); ++row) {
      Total entries;
      for (Size at = 0; at < size; at += WIDTH) {
        const Vector q = load(posterior.row(row) + at, posterior.end());
        const Vector p = load(prior.row(shared ? 0 : row) + at, prior.end());
        const Vector paired = (shared ? load(&of_shared[at]) : log_gamma(p)) - log_gamma(q);
        const Vector means = load(mean_log.row(row) + at, mean_log.end());
        add(entries, first_lanes(paired + means * (q - p), size - at, 0));
      }
      const Real prior_total = shared ? shared_total : row_total(prior, row);
      const Vector totals = log_gamma(lane_numbers() == 0 ? every(row_total(posterior, row)) : every(prior_total));
      result[row] = Real(double(totals[0]) - totals[1] + value_of(entries));
    }
  });
}

// f(count + prior) − f(prior), summed by row and by column, for f = log Γ or ψ.
// The prior has one row, one column, or the shape of the counts. Most counts are zero.
template <bool OF_DIGAMMA>
void count_gains(Call& call) {
  const auto counts = call.input<Index>();
  const auto prior = call.input<Real>();
  const Size size = counts.cols;
  const auto by_row = call.output<Real>(counts.rows), by_column = call.output<Real>(size);
  Call::require((prior.rows == 1 || prior.rows == counts.rows) && (prior.cols == 1 || prior.cols == size),
                "the prior has the wrong shape");
  const Size priors = prior.rows * prior.cols;
  std::vector<Real> at_prior(padded(priors));
  for (Size at = 0; at < priors; at += WIDTH) {
    const Vector values = load(prior.data + at, prior.end());
    store(&at_prior[at], OF_DIGAMMA ? digamma(values) : log_gamma(values));
  }
  const Chunks chunks(counts.rows, counts.rows * size);
  std::vector<double> parts(chunks.count * size);
  call.in_parallel(chunks.count, [&](Size chunk) {
    // The counts above zero are gathered, so that the functions work on full vectors.
    constexpr Size BATCH = 256;
    struct Place {
      Size row, column, prior;
    } places[BATCH + WIDTH];
    Real values[BATCH + WIDTH] = {};
    Size held = 0;
    auto add_held = [&] {
      for (Size at = 0; at < held; at += WIDTH) {
        const Vector x = first_lanes(load(values + at), held - at, 1);
        store(values + at, OF_DIGAMMA ? digamma(x) : log_gamma(x));
      }
      for (Size at = 0; at < held; ++at) {
        const Real gain = values[at] - at_prior[places[at].prior];
        by_row[places[at].row] += gain;
        parts[chunk * size + places[at].column] += gain;
      }
      held = 0;
    };
    for (Size row = chunks.first(chunk), end = chunks.first(chunk + 1); row < end; ++row) {
      const Size own = (prior.rows == 1 ? 0 : row) * prior.cols, step = prior.cols > 1;
      by_row[row] = 0;
      for (Size at = 0; at < size; at += WIDTH) {
        const Vector n = first_lanes(load(counts.row(row) + at, counts.end()), size - at, 0);
        for (unsigned lanes = at_most(every(1), n); lanes; lanes &= lanes - 1) {
          const Size column = at + __builtin_ctz(lanes);
          places[held] = {row, column, own + step * column};
          values[held++] = counts.row(row)[column] + prior[own + step * column];
        }
        if (held >= BATCH) add_held();
      }
    }
    add_held();
  });
  for (Size column = 0; column < size; ++column) {
    double total = 0;
    for (Size chunk = 0; chunk < chunks.count; ++chunk) total += parts[chunk * size + column];
    by_column[column] = Real(total);
  }
}
