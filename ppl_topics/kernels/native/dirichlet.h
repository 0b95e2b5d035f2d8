// The twins of dirichlet.py. A table has a Dirichlet to a row or, BY_COLUMNS, to a column.

constexpr Size SPECIAL_WORK = 8;  // a special function costs about this many multiplications

// ψ or log Γ of each number. It takes no notice of rows, so short ones waste no lanes.
template <bool OF_DIGAMMA>
void apply(const Real* from, const Real* end, Real* to) {
  for (; from < end; from += WIDTH, to += WIDTH) {
    const Vector x = load(from, end);
    store(to, OF_DIGAMMA ? digamma(x) : log_gamma(x));
  }
}

// Put ψ or log Γ of each number in a new table, from which a whole vector may be loaded at any entry.
template <bool OF_DIGAMMA>
std::unique_ptr<Real[]> applied(const Real* from, const Real* end) {
  std::unique_ptr<Real[]> results(new Real[end - from + 2 * WIDTH]);
  std::fill_n(&results[end - from], 2 * WIDTH, 0);
  apply<OF_DIGAMMA>(from, end, results.get());
  return results;
}

// Sums of each Dirichlet's terms, which a kernel adds a row at a time and a chunk to a thread.
template <bool BY_COLUMNS>
struct Sums {
  Size cols, stride;
  Chunks chunks;
  std::vector<double> parts;

  explicit Sums(const Table<const Real>& table)
      : cols(table.cols),
        stride(padded(cols)),
        chunks(table.rows, table.rows * cols * SPECIAL_WORK),
        parts(BY_COLUMNS ? std::max<Size>(chunks.count, 1) * stride : table.rows) {}

  // `term(row, at)` gives a vector of a row's terms.
  template <typename Term>
  INLINE void add_chunk(Size chunk, const Term& term) {
    const Size first = chunks.first(chunk), end = chunks.first(chunk + 1);
    for (Size row = first; row < end; ++row) {
      if constexpr (BY_COLUMNS) {
        double* sums = &parts[chunk * stride];
        for (Size at = 0; at < cols; at += WIDTH) add_precisely(sums + at, term(row, at));
      } else {
        Total total;
        for (Size at = 0; at < cols; at += WIDTH) add(total, first_lanes(term(row, at), cols - at, 0));
        parts[row] = value_of(total);
      }
    }
  }

  std::vector<double> finish() {
    if (!BY_COLUMNS) return std::move(parts);
    for (Size chunk = 1; chunk < chunks.count; ++chunk) {
      for (Size at = 0; at < cols; ++at) parts[at] += parts[chunk * stride + at];
    }
    return {parts.begin(), parts.begin() + cols};
  }
};

struct Entries {
  Table<const Real> table;

  INLINE Vector operator()(Size row, Size at) const { return load(table.row(row) + at, table.end()); }
};

// ψ or log Γ of each Dirichlet's total.
template <bool BY_COLUMNS, bool OF_DIGAMMA>
std::unique_ptr<Real[]> of_totals(Call& call, const Table<const Real>& table) {
  Sums<BY_COLUMNS> sums(table);
  call.in_parallel(sums.chunks.count, [&](Size chunk) { sums.add_chunk(chunk, Entries{table}); });
  const std::vector<double> precise = sums.finish();
  const std::vector<Real> totals(precise.begin(), precise.end());
  return applied<OF_DIGAMMA>(totals.data(), totals.data() + totals.size());
}

template <bool BY_COLUMNS>
void expected_log(Call& call) {
  const auto given = call.input<Real>();
  const auto result = call.output<Real>(given.rows, given.cols);
  const auto of_total = of_totals<BY_COLUMNS, true>(call, given);
  const Chunks chunks(given.rows, given.rows * given.cols * SPECIAL_WORK);
  call.in_parallel(chunks.count, [&](Size chunk) {
    const Size first = chunks.first(chunk), end = chunks.first(chunk + 1), cols = given.cols;
    const auto of_entries = applied<true>(given.row(first), given.row(end));
    const Real *from = of_entries.get(), *totals = of_total.get(), *last = result.row(end);
    Real* to = result.row(first);
    for (Size row = first; row < end; ++row, from += cols, to += cols) {
      for (Size at = 0; at < cols; at += WIDTH) {
        store(to + at, last, load(from + at) - (BY_COLUMNS ? load(totals + at) : every(totals[row])));
      }
    }
  });
}

// log Γ(p) − log Γ(q) + E log x (q − p), where the log Γ of a prior that is not shared, and that
// of the posterior, begin at the row `first`.
template <bool BY_COLUMNS>
struct DivergenceTerms {
  Entries posterior, prior, mean_log;
  const Real *of_posterior, *of_prior;
  Size first;
  bool shared;

  INLINE Vector operator()(Size row, Size at) const {
    const Size place = (row - first) * posterior.table.cols + at;
    const bool one_a_row = shared && BY_COLUMNS;
    const Vector p = one_a_row ? every(prior.table[row]) : prior(shared ? 0 : row, at);
    const Vector at_p = one_a_row ? every(of_prior[row]) : load(of_prior + (shared ? at : place));
    return at_p - load(of_posterior + place) + mean_log(row, at) * (posterior(row, at) - p);
  }
};

template <bool BY_COLUMNS>
void divergence(Call& call) {
  const auto posterior = call.input<Real>();
  const auto prior = BY_COLUMNS ? call.input<Real>(posterior.rows) : call.input<Real>(ANY, posterior.cols);
  const auto mean_log = call.input<Real>(posterior.rows, posterior.cols);
  const auto result = call.output<Real>(BY_COLUMNS ? posterior.cols : posterior.rows);
  const Size priors = BY_COLUMNS ? prior.cols : prior.rows;
  const bool shared = priors == 1;
  Call::require(shared || priors == result.rows, "the prior has the wrong shape");

  const auto of_shared = applied<false>(prior.data, shared ? prior.end() : prior.data);
  Sums<BY_COLUMNS> sums(posterior);
  call.in_parallel(sums.chunks.count, [&](Size chunk) {
    const Size first = sums.chunks.first(chunk), end = sums.chunks.first(chunk + 1);
    const auto of_posterior = applied<false>(posterior.row(first), posterior.row(end));
    const auto of_own = shared ? nullptr : applied<false>(prior.row(first), prior.row(end));
    const Real* of_prior = (shared ? of_shared : of_own).get();
    sums.add_chunk(chunk, DivergenceTerms<BY_COLUMNS>{{posterior}, {prior}, {mean_log}, of_posterior.get(), of_prior, first, shared});
  });
  const auto entries = sums.finish();
  const auto above = of_totals<BY_COLUMNS, false>(call, posterior), below = of_totals<BY_COLUMNS, false>(call, prior);
  for (Size i = 0; i < result.rows; ++i) result[i] = Real(double(above[i]) - below[shared ? 0 : i] + entries[i]);
}
