// The twin of `counted` in draws.py.

constexpr Size ROUNDS = 4;  // as in limits.py
constexpr Size TOKENS_AHEAD = 32;

// The tokens in order of word, and then of round.
struct ByWord {
  Table<const Index> token, first;

  static ByWord read(Call& call, Size tokens) {
    const auto token = call.input<Index>(tokens, 1);
    const ByWord list{token, call.offsets(ANY, tokens)};
    Call::require(list.first.rows % ROUNDS == 1, "an array has the wrong shape");
    return list;
  }
  Size words() const { return first.rows / ROUNDS; }
  Size begin(Size word, Size round = 0) const { return first[word * ROUNDS + round]; }
  void check(Size word, Size end) const { require_indices(&token[begin(word)], &token[begin(end)], token.rows); }
};

// The slots of a sparse table, as in sparse_counts.py.
template <typename T>
struct Slots {
  Table<T> topic, count;
  Table<const Index> first;
};

// Counts one row's topics, and lists them in the order of draws, in a time that follows its tokens.
// A bit marks each topic that was seen, and a bit of the summary marks each word of those bits.
class Tally {
 public:
  explicit Tally(Size topics) : counts_(topics) {
    while (GROUP << shift_ < topics) ++shift_;
    seen_.resize((GROUP << shift_) / 64 + 1);
    summary_.resize(seen_.size() / 64 + 1);
  }

  INLINE void add(Index k) {
    const unsigned rank = unsigned(k) % GROUP << shift_ | unsigned(k) / GROUP;
    ++counts_[k];
    seen_[rank / 64] |= Bits(1) << rank % 64;
    summary_[rank / 4096] |= Bits(1) << rank / 64 % 64;
  }

  // Write the row's first slots, and be ready for the next. It gives the number of topics that the row has.
  INLINE Index move_to(const Slots<Index>& slots, Size row) {
    Size slot = slots.first[row];
    const Size end = slots.first[row + 1];
    for (Size part = 0; part < Size(summary_.size()); ++part) {
      for (Bits left = std::exchange(summary_[part], 0); left; ++slot) {
        const unsigned word = 64 * part + __builtin_ctzll(left), rank = 64 * word + __builtin_ctzll(seen_[word]);
        left &= left - ((seen_[word] &= seen_[word] - 1) == 0);
        const Index k = (rank & ((1 << shift_) - 1)) * GROUP + (rank >> shift_);
        if (__builtin_expect(slot == end, 0)) Call::require(false, "the offsets of the rows are out of order");
        slots.topic[slot] = k;
        slots.count[slot] = std::exchange(counts_[k], 0);
      }
    }
    return Index(slot - slots.first[row]);
  }

 private:
  using Bits = std::uint64_t;
  std::vector<Index> counts_;
  std::vector<Bits> seen_, summary_;
  int shift_ = 0;
};

// The rows of a dense or a sparse table, which are filled one after another.
template <bool SPARSE>
struct Counter;

template <>
struct Counter<false> {
  Table<Index> table;
  Index* counts = nullptr;

  Counter(Call& call, Size rows, Size topics) : table(call.output<Index>(rows, topics)) {}
  INLINE void begin(Size row, Size end) { std::fill(counts = table.row(row), table.row(end), 0); }
  INLINE void add(Index k) { ++counts[k]; }
  INLINE void finish(Size) { counts += table.cols; }
};

template <>
struct Counter<true> {
  Slots<Index> slots;
  Tally tally;

  Counter(Call& call, Size rows, Size topics) : tally(topics) {
    slots.topic = call.output<Index>(ANY);
    slots.count = call.output<Index>(slots.topic.rows);
    slots.first = call.offsets(rows, slots.topic.rows);
  }
  INLINE void begin(Size row, Size end) {
    for (const auto& values : {slots.topic, slots.count}) std::fill(&values[slots.first[row]], &values[slots.first[end]], 0);
  }
  INLINE void add(Index k) { tally.add(k); }
  INLINE void finish(Size row) { tally.move_to(slots, row); }
};

template <bool SPARSE>
void count_documents(Counter<SPARSE> counter, const Index* topic, Table<const Index> first, Size doc, Size end) {
  for (counter.begin(doc, end); doc < end; counter.finish(doc++)) {
    for (Size token = first[doc], stop = first[doc + 1]; token < stop; ++token) counter.add(topic[token]);
  }
}

template <bool SPARSE>
void count_words(Counter<SPARSE> counter, const Index* topic, ByWord list, Size word, Size end, Index* totals) {
  const Size last = list.begin(end) - 1;
  list.check(word, end);
  for (counter.begin(word, end); word < end; counter.finish(word++)) {
    for (Size at = list.begin(word), stop = list.begin(word + 1); at < stop; ++at) {
      __builtin_prefetch(&topic[list.token[std::min(at + TOKENS_AHEAD, last)]]);
      const Index k = topic[list.token[at]];
      counter.add(k);
      ++totals[k];
    }
  }
}

template <bool SPARSE>
void count_topics(Call& call) {
  const auto topic = call.input<Index>(ANY, 1), first_of_doc = call.offsets(ANY, topic.rows);
  const ByWord list = ByWord::read(call, topic.rows);
  const auto totals = call.output<Index>(ANY);
  const Size topics = totals.rows, num_docs = first_of_doc.rows - 1;
  const Counter<SPARSE> docs(call, num_docs, topics), words(call, list.words(), topics);
  require_indices(topic.data, topic.end(), topics);
  std::fill(totals.data, totals.end(), 0);
  std::mutex adding;
  call.in_even_shares(first_of_doc, 8 * topic.rows + !SPARSE * num_docs * topics, [&](Size doc, Size end) {
    count_documents(docs, topic.data, first_of_doc, doc, end);
  });
  call.in_even_shares(list.first, 8 * topic.rows + !SPARSE * list.words() * topics, [&](Size word, Size end) {
    std::vector<Index> own(topics);
    count_words(words, topic.data, list, word, end, own.data());
    const std::lock_guard lock(adding);
    for (Size k = 0; k < topics; ++k) totals[k] += own[k];
  }, ROUNDS);
}
