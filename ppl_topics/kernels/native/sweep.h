// The twin of sweep.py. One routine sums the documents' rows and the words' rows, each from its
// own copy of the entries, so no thread writes where another does.

constexpr int BLOCK = WIDTH < 4 ? WIDTH : 4;  // entries whose sums are held in registers together
constexpr int AHEAD = 8;                      // a row is fetched this many entries before its use

// One side of the counts, either documents or words, with its entries and weights.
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
    const Real shift = side.shifts[row] = from_logs && largest(peak) != -INFINITE ? largest(peak) : 0;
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

// Σ count (log total + the other side's shift), over the entries from `begin` to `end`.
inline double sum_logs(const Side& side, const Side& other, Size begin, Size end, const Real* totals) {
  Total logs;
  for (Size entry = begin; entry < end; entry += WIDTH, totals += WIDTH) {
    Vector shifts;
    UNROLLED for (int e = 0; e < WIDTH; ++e) shifts[e] = other.shifts[side.partner[std::min(entry + e, end - 1)]];
    const Vector counts = load(&side.count[entry], side.count.end());
    add(logs, first_lanes(counts * (log(load(totals)) + shifts), end - entry, 0));
  }
  return value_of(logs);
}

// The expected counts of some rows of one side, and their part of ℓ if they are `scored`.
// A row of HEIGHT vectors keeps its sums in registers. Zero stands for any greater height.
template <int HEIGHT>
double sum_rows(const Side& given, const Side& other, Size begin, Size end, bool from_logs, bool scored) {
  const Side side = given;  // the compiler knows that no store changes a local copy
  const Table<Real> others = other.weights;
  const Size topics = side.given.cols, height = HEIGHT ? HEIGHT : (topics + WIDTH - 1) / WIDTH;
  const Size first_entry = side.first[begin], last_entry = side.first[end];
  const Vector least = every(from_logs ? std::pow(std::numeric_limits<Real>::min(), Real(2) / 3) : -INFINITE);
  require_indices(&side.partner[first_entry], &side.partner[last_entry], others.rows);
  Scratch scratch(2 * height * WIDTH + (scored ? last_entry - first_entry + WIDTH : 0));
  Real *in_memory = scratch.data(), *exact = in_memory + height * WIDTH, *all_totals = exact + height * WIDTH;
  Total shifts;
  double log_likelihood = 0;

  for (Size row = begin; row < end; ++row) {
    const Real* own = side.weights.row(row);
    const Size stop = side.first[row + 1];
    Vector in_registers[HEIGHT ? HEIGHT : 1] = {}, length = {};
    for (Size entry = side.first[row]; entry < stop; entry += BLOCK) {
      // A block may run on into the next row, whose entries then count for nothing.
      const Index* partners = &side.partner[entry];
      Index last[AHEAD + BLOCK];
      if (__builtin_expect(last_entry - entry < AHEAD + BLOCK, 0)) {
        for (int e = 0; e < AHEAD + BLOCK; ++e) last[e] = side.partner[std::min(entry + e, last_entry - 1)];
        partners = last;
      }
      const Real* theirs[BLOCK];
      UNROLLED for (int e = 0; e < BLOCK; ++e) {
        theirs[e] = others.row(partners[e]);
        prefetch(others.row(partners[AHEAD + e]), (HEIGHT ? HEIGHT : 4) * BYTES);
      }

      Vector dots[BLOCK] = {};
      PRAGMA(GCC unroll 4) for (Size k = 0; k < height * WIDTH; k += WIDTH) {
        UNROLLED for (int e = 0; e < BLOCK; ++e) dots[e] += load(own + k) * load(theirs[e] + k);
      }
      UNROLLED for (int left = BLOCK / 2; left > 0; left /= 2) {
        UNROLLED for (int e = 0; e < left; ++e) dots[e] = pair_sums(dots[2 * e], dots[2 * e + 1]);
      }
      UNROLLED for (int lanes = WIDTH; lanes > BLOCK; lanes /= 2) dots[0] = pair_sums(dots[0], dots[0]);
      const Mask counted = lane_numbers() < Real(std::min<Size>(stop - entry, BLOCK));
      Vector totals = counted ? dots[0] : every(1);
      Vector counts = counted ? load(&side.count[entry], side.count.end()) : Vector{};
      length += counts;

      for (unsigned low = at_most(totals, least); __builtin_expect(low, 0); low &= low - 1) {
        const int e = __builtin_ctz(low);
        const Real count = side.count[entry + e];
        const Real log_total = add_underflowed(side.given.row(row), other.given.row(partners[e]), topics, count, exact);
        log_likelihood += count * (double(log_total) - side.shifts[row] - other.shifts[partners[e]]);
        totals = lane_numbers() == Real(e) ? every(1) : totals;
        counts = lane_numbers() == Real(e) ? Vector{} : counts;
      }
      if (scored) store(all_totals + entry - first_entry, totals);

      const Vector shares = counts / totals;
      PRAGMA(GCC unroll 4) for (Size h = 0; h < height; ++h) {
        Vector gain = shares[0] * load(theirs[0] + h * WIDTH);
        UNROLLED for (int e = 1; e < BLOCK; ++e) gain += shares[e] * load(theirs[e] + h * WIDTH);
        if constexpr (HEIGHT > 0) in_registers[h] += gain;
        else store(in_memory + h * WIDTH, load(in_memory + h * WIDTH) + gain);
      }
    }
    PRAGMA(GCC unroll 4) for (Size h = 0; h < height; ++h) {
      const Size k = h * WIDTH;
      const Vector gain = HEIGHT ? in_registers[HEIGHT ? h : 0] : load(in_memory + k);
      store(side.sums.row(row) + k, side.sums.row(end), gain * load(own + k) + load(exact + k));
      store(in_memory + k, Vector{});
      store(exact + k, Vector{});
    }
    if (scored) add(shifts, length * side.shifts[row]);
  }
  return scored ? log_likelihood + value_of(shifts) + sum_logs(side, other, first_entry, last_entry, all_totals) : 0;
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
  const decltype(&sum_rows<0>) by_height[] = {sum_rows<1>, sum_rows<2>, sum_rows<3>, sum_rows<4>, sum_rows<0>};
  const auto sum_rows = by_height[std::min<Size>((topics - 1) / WIDTH, 4)];
  // Words go first, since a few of them may hold most of the entries.
  call.in_parallel(by_word.count + by_doc.count, [&](Size chunk) {
    if (chunk < by_word.count) {
      sum_rows(words, docs, by_word.first(chunk), by_word.first(chunk + 1), from_logs, false);
    } else {
      chunk -= by_word.count;
      parts[chunk] = sum_rows(docs, words, by_doc.first(chunk), by_doc.first(chunk + 1), from_logs, true);
    }
  });
  log_likelihood[0] = Real(std::accumulate(parts.begin(), parts.end(), 0.0));
}
