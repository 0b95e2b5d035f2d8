// The twin of sweep.py. One routine sums the documents' rows and the words' rows, each from its
// own copy of the entries, so no thread writes where another does.

constexpr int BLOCK = WIDTH < 8 ? WIDTH : 8;  // entries whose sums are held in registers together

// Documents or words: their entries, and their weights.
struct Side {
  Table<const Real> given;
  Table<const Index> partner, first;
  Table<const Real> count;
  Table<Real> weights, shifts, sums;
};

// Pad each row to whole vectors. From logarithms, first shift it so that its largest weight is one.
inline void prepare_rows(const Side& side, Size begin, Size end, bool from_logs) {
  const Size topics = side.given.cols, stride = side.weights.cols;
  for (Size row = begin; row < end; ++row) {
    Real* weights = side.weights.row(row);
    Vector peak = every(-INFINITE);
    for (Size k = 0; k < stride; k += WIDTH) {
      Vector values = k < topics ? load(side.given.row(row) + k, side.given.end()) : Vector{};
      values = first_lanes(values, topics - k, from_logs ? -INFINITE : 0);
      store(weights + k, values);
      peak = larger(peak, values);
    }
    const Real shift = side.shifts[row] = from_logs ? largest(peak) : 0;
    if (!from_logs) continue;
    for (Size k = 0; k < stride; k += WIDTH) store(weights + k, exp(load(weights + k) - shift));
  }
}

// Add an entry's counts from the logarithms, where a document and a word peak at different topics.
inline Real add_underflowed(const Real* own, const Real* other, Size topics, Real count, Real* sums) {
  Real peak = -INFINITE, total = 0;
  for (Size k = 0; k < topics; ++k) peak = std::max(peak, own[k] + other[k]);
  for (Size k = 0; k < topics; ++k) total += std::exp(own[k] + other[k] - peak);
  for (Size k = 0; k < topics; ++k) sums[k] += count * std::exp(own[k] + other[k] - peak) / total;
  return peak + std::log(total);
}

// The expected counts of some rows of one side, and their part of ℓ if it is wanted.
template <bool SCORED>
double sum_rows(const Side& side, const Side& other, Size begin, Size end, bool from_logs) {
  const Size topics = side.given.cols, used = (topics + WIDTH - 1) / WIDTH * WIDTH;
  const Size last_entry = side.first[end], partners = other.weights.rows;
  const Real least = from_logs ? std::pow(std::numeric_limits<Real>::min(), Real(2) / 3) : -INFINITE;
  std::vector<Real> scratch(2 * used);
  Real *gains = scratch.data(), *exact = gains + used;
  double log_likelihood = 0;

  for (Size row = begin; row < end; ++row) {
    const Real* own = side.weights.row(row);
    const Size stop = side.first[row + 1];
    Vector logs = {};
    for (Size entry = side.first[row]; entry < stop; entry += BLOCK) {
      const Size size = std::min<Size>(stop - entry, BLOCK);
      const Real* theirs[BLOCK];
      Real shifts[WIDTH] = {};
      UNROLLED for (int e = 0; e < BLOCK; ++e) {
        const Size partner = side.partner[entry + std::min<Size>(e, size - 1)];
        Call::require_index(partner, partners);
        theirs[e] = other.weights.row(partner);
        if (SCORED) shifts[e] = other.shifts[partner];
      }
      const Real* upcoming[BLOCK];
      UNROLLED for (int e = 0; e < BLOCK; ++e) {
        const auto next = std::uint32_t(side.partner[std::min(entry + size + e, last_entry - 1)]);
        upcoming[e] = other.weights.row(std::min<Size>(next, partners - 1));
      }

      Vector dots[BLOCK] = {};
      for (Size k = 0; k < used; k += WIDTH) {
        const Vector mine = load(own + k);
        UNROLLED for (int e = 0; e < BLOCK; ++e) {
          dots[e] += mine * load(theirs[e] + k);
          __builtin_prefetch(upcoming[e] + k, 0, 2);
        }
      }
      UNROLLED for (int left = BLOCK / 2; left > 0; left /= 2) {
        UNROLLED for (int e = 0; e < left; ++e) dots[e] = pair_sums(dots[2 * e], dots[2 * e + 1]);
      }
      Vector totals = first_lanes(BLOCK < WIDTH ? pair_sums(dots[0], dots[0]) : dots[0], size, 1);
      Vector counts = first_lanes(load(&side.count[entry], side.count.end()), size, 0);

      for (unsigned low = from_logs ? at_most(totals, every(least)) : 0; low; low &= low - 1) {
        const int e = __builtin_ctz(low);
        const Real* logs_of_other = other.given.row(side.partner[entry + e]);
        log_likelihood += counts[e] * add_underflowed(side.given.row(row), logs_of_other, topics, counts[e], exact);
        totals = lane_numbers() == Real(e) ? every(1) : totals;
        counts = lane_numbers() == Real(e) ? Vector{} : counts;
      }
      if (SCORED) logs += counts * (log(totals) + load(shifts) + side.shifts[row]);

      Real shares[WIDTH];
      store(shares, counts / totals);
      for (Size k = 0; k < used; k += WIDTH) {
        Vector gain = shares[0] * load(theirs[0] + k);
        UNROLLED for (int e = 1; e < BLOCK; ++e) gain += shares[e] * load(theirs[e] + k);
        store(gains + k, load(gains + k) + gain);
      }
    }
    for (Size k = 0; k < used; k += WIDTH) {
      store(side.sums.row(row) + k, side.sums.row(end), load(gains + k) * load(own + k) + load(exact + k));
      store(gains + k, Vector{});
      store(exact + k, Vector{});
    }
    if (SCORED) log_likelihood += sum(logs);
  }
  return log_likelihood;
}

inline void read_entries(Call& call, Side& side) {
  side.partner = call.input<Index>(ANY, 1);
  side.count = call.input<Real>(side.partner.rows, 1);
  side.first = call.offsets(side.given.rows, side.partner.rows);
}

inline void sweep(Call& call, bool from_logs, bool counts_words) {
  Side docs{}, words{};
  docs.given = call.input<Real>();
  const Size topics = docs.given.cols;
  words.given = call.input<Real>(ANY, topics);
  read_entries(call, docs);
  if (counts_words) read_entries(call, words);
  auto log_likelihood = call.output<Real>(1);
  for (Side* side : {&docs, &words}) {
    side->sums = call.output<Real>(side == &docs || counts_words ? side->given.rows : 0, topics);
    side->weights = call.output<Real>(side->given.rows, padded(topics));
    side->shifts = call.output<Real>(side->given.rows);
  }

  const Chunks doc_rows(docs.given.rows, docs.given.rows * topics);
  const Chunks word_rows(words.given.rows, words.given.rows * topics);
  call.in_parallel(doc_rows.count + word_rows.count, [&](Size chunk) {
    const bool of_docs = chunk < doc_rows.count;
    const Chunks& rows = of_docs ? doc_rows : word_rows;
    chunk -= of_docs ? 0 : doc_rows.count;
    prepare_rows(of_docs ? docs : words, rows.first(chunk), rows.first(chunk + 1), from_logs);
  });

  const Size work = docs.first[docs.given.rows] * padded(topics) / 4;
  const Chunks by_doc(docs.given.rows, work), by_word(words.sums.rows, work);
  std::vector<double> parts(by_doc.count);
  // Words go first, since a few of them may hold most of the entries.
  call.in_parallel(by_word.count + by_doc.count, [&](Size chunk) {
    if (chunk < by_word.count) {
      sum_rows<false>(words, docs, by_word.first(chunk), by_word.first(chunk + 1), from_logs);
    } else {
      chunk -= by_word.count;
      parts[chunk] = sum_rows<true>(docs, words, by_doc.first(chunk), by_doc.first(chunk + 1), from_logs);
    }
  });
  log_likelihood[0] = Real(std::accumulate(parts.begin(), parts.end(), 0.0));
}
