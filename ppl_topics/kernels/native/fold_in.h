// The twins of fold_in.py and sampled_fold_in.py. Each takes one document from its first step to
// its last, so that the document's rows stay in the cache.

// Iterate one document's totals until they settle. `doc` is a side of the sweep with one row.
inline void settle_document(Side doc, const Side& words, const Real* alpha, Real* totals, Real* scratch,
                            bool variational, Index max_steps, Real tol) {
  const Size topics = words.given.cols, stride = padded(topics);
  Real *current = scratch, *given = current + stride, *sums = given + stride, *prior = sums + stride, shift;
  doc.given = {given, 1, topics};
  doc.sums = {sums, 1, topics};
  doc.weights = {prior + stride, 1, stride};
  doc.shifts = {&shift, 1, 1};
  std::copy_n(alpha, topics, prior);
  Total of_prior;
  for (Size k = 0; k < topics; k += WIDTH) add(of_prior, load(prior + k));
  const Real total = std::accumulate(&doc.count[doc.first[0]], &doc.count[doc.first[1]], value_of(of_prior));
  std::fill_n(current, topics, total / topics);
  // Every step keeps the total, and a scale of a document's weights changes no responsibility.
  for (Index step = 0; step < max_steps && total != 0; ++step) {
    for (Size k = 0; k < topics; k += WIDTH) {
      store(given + k, variational ? digamma(load(current + k)) : load(current + k) / total);
    }
    prepare_rows(doc, 0, 1, variational);
    sum_rows<0>(doc, words, 0, 1, variational, false);
    Vector change = {};
    for (Size k = 0; k < topics; k += WIDTH) {
      const Vector next = load(prior + k) + load(sums + k), move = next - load(current + k);
      change = larger(change, larger(move, -move));
      store(current + k, next);
    }
    if (largest(change) < tol * total) break;
  }
  std::copy_n(current, topics, totals);
}

inline void fold_in(Call& call, bool variational) {
  Side docs{}, words{};
  words.given = call.input<Real>();
  const Size topics = words.given.cols;
  const auto alpha = call.input<Real>(ANY, topics);
  const auto totals = call.output<Real>(ANY, topics);
  Call::require(alpha.rows == 1 || alpha.rows == totals.rows, "alpha has the wrong shape");
  docs.given.rows = totals.rows;
  read_entries(call, docs);
  const Index max_steps = call.input<Index>(1, 1)[0];
  const Real tol = call.input<Real>(1, 1)[0];
  words.weights = call.output<Real>(words.given.rows, padded(topics));
  words.shifts = call.output<Real>(words.given.rows);
  const Chunks chunks(words.given.rows, words.given.rows * topics);
  call.in_parallel(chunks.count, [&](Size chunk) {
    prepare_rows(words, chunks.first(chunk), chunks.first(chunk + 1), variational);
  });
  call.in_even_shares(docs.first, docs.first[totals.rows] * padded(topics) * SPECIAL_WORK, [&](Size doc, Size end) {
    Scratch scratch(5 * padded(topics));
    for (Side one = docs; doc < end; ++doc) {
      one.first = {&docs.first[doc], 2, 1};
      const Real* prior = alpha.row(alpha.rows == 1 ? 0 : doc);
      settle_document(one, words, prior, totals.row(doc), scratch.data(), variational, max_steps, tol);
    }
  });
}

// The chain of one document at a time, with its scratch.
class DocumentChain {
 public:
  DocumentChain(Table<const Real> word_topic, Table<const Index> schedule)
      : word_topic_(word_topic),
        topics_(word_topic.cols),
        rounds_(schedule[0]),
        burn_in_(schedule[1]),
        draws_(schedule[2]),
        scratch_(Grid::length(topics_) + 2 * padded(topics_)),
        counts_(topics_) {}

  // Write the mean over the sweeps of the document's expected counts.
  void run(const Index* words, Size length, std::uint32_t key, const Real* alpha, Real* mean) {
    const Size topics = topics_, rounds = rounds_;
    const Grid grid = Grid::at(scratch_.data(), topics);
    Real *expected = scratch_.data() + Grid::length(topics), *total = expected + padded(topics);
    const auto recount = [&](Index k, int change) { grid.own[k] = (counts_[k] += change) + alpha[k]; };
    std::copy_n(alpha, topics, grid.own);
    std::fill_n(total, topics, 0);
    std::fill(counts_.begin(), counts_.end(), 0);
    old_.assign(length, -1);
    new_.resize(length);
    // The rounds that hold a token begin at these places, in turn.
    const Size used = std::min(length, rounds), turned = (rounds - key % rounds) % rounds;
    for (Size sweep = 0; used > 0 && sweep < burn_in_ + draws_; ++sweep) {
      const std::uint32_t sweep_key = scrambled(key + scrambled(sweep));
      for (Size round = 0, first = turned < used ? turned : 0; round < used; ++round) {
        for (Size place = first; place < length; place += rounds) {
          const Index old = old_[place], changed = std::max(old, 0);
          const Real restored = grid.own[changed];
          if (old >= 0) set_lane(grid.own, old, counts_[old] - 1 + alpha[old]);
          const PlainRow row{word_topic_.row(words[place]), word_topic_.end(), topics};
          sum_grid(grid, topics, row);
          new_[place] = draw(grid, topics, (scrambled(sweep_key ^ scrambled(place)) >> 8) * Real(0x1p-24));
          const Real share = 1 / grid.across[GROUP - 1];
          for (Size k = 0; sweep >= burn_in_ && k < topics; k += WIDTH) {
            store(expected + k, load(expected + k) + load(grid.own + k) * row(k) * share);
          }
          set_lane(grid.own, changed, restored);
        }
        for (Size place = first; place < length; place += rounds) {
          if (old_[place] == new_[place]) continue;
          if (old_[place] >= 0) recount(old_[place], -1);
          recount(old_[place] = new_[place], 1);
        }
        first = first + 1 < used ? first + 1 : 0;
      }
      for (Size k = 0; sweep >= burn_in_ && k < topics; k += WIDTH) {
        store(total + k, load(total + k) + load(expected + k));
        store(expected + k, Vector{});
      }
    }
    for (Size k = 0; k < topics; ++k) mean[k] = total[k] / draws_;
  }

 private:
  // The twin of `mixed` in tokens.py.
  static INLINE std::uint32_t scrambled(std::uint32_t bits) {
    bits = (bits ^ bits >> 16) * 0x85EBCA6B;
    bits = (bits ^ bits >> 13) * 0xC2B2AE35;
    return bits ^ bits >> 16;
  }

  Table<const Real> word_topic_;
  Size topics_, rounds_, burn_in_, draws_;
  Scratch scratch_;
  std::vector<Index> counts_, old_, new_;
};

inline void sampled_fold_in(Call& call) {
  const auto word_topic = call.input<Real>(), alpha = call.input<Real>(ANY, word_topic.cols);
  const auto word = call.input<Index>(ANY, 1), first = call.offsets(alpha.rows, word.rows);
  const auto keys = call.input<Index>(alpha.rows, 1), schedule = call.input<Index>(3, 1);
  const auto mean = call.output<Real>(alpha.rows, alpha.cols);
  Call::require(schedule[0] > 0, "a sweep needs a round");
  require_indices(word.data, word.row(first[alpha.rows]), word_topic.rows);
  call.in_even_shares(first, first[alpha.rows] * padded(alpha.cols) * schedule[2], [&](Size doc, Size end) {
    for (DocumentChain chain(word_topic, schedule); doc < end; ++doc) {
      chain.run(word.row(first[doc]), first[doc + 1] - first[doc], keys[doc], alpha.row(doc), mean.row(doc));
    }
  });
}
