// The twins of draws.py. A row of weights is a grid of GROUP columns. A draw finds the column
// from the columns' totals, and then the place in it from its running sums, with no branch.

constexpr int PARTS = GROUP / WIDTH;

// The scratch of one document's draws.
struct Grid {
  Real* own;     // its own factor of each weight; zero past the last topic
  Real* down;    // the running sums down each column
  Real* across;  // the running sums of the columns' totals, with a zero before the first

  static Size length(Size topics) { return 2 * padded(topics) + 2 * GROUP; }
  static Grid at(Real* zeros, Size topics) {
    return {zeros, zeros + padded(topics), zeros + 2 * padded(topics) + GROUP};
  }
};

// Sum some weights down each column. `weigh` gives a vector of them from k on.
template <typename Weigh>
INLINE void sum_down(const Grid& grid, Size topics, Weigh weigh) {
  Vector running[PARTS] = {};
  PRAGMA(GCC unroll 4) for (Size row = 0; row * GROUP < topics; ++row) {
    UNROLLED for (int part = 0; part < PARTS; ++part) {
      const Size k = row * GROUP + part * WIDTH;
      running[part] = row ? running[part] + weigh(k) : weigh(k);
      store(grid.down + k, running[part]);
    }
  }
}

INLINE void sum_across(const Grid& grid, Size topics) {
  Vector running = {};
  UNROLLED for (int part = 0; part < PARTS; ++part) {
    const Vector own = running_sums(load(grid.down + padded(topics) - GROUP + part * WIDTH));
    running = part ? own + running[WIDTH - 1] : own;
    store(grid.across + part * WIDTH, running);
  }
}

template <typename Factor>
struct Product {
  const Real* own;
  Factor of_word;

  INLINE Vector operator()(Size k) const { return load(own + k) * of_word(k); }
};

// Fill the sums for the weights own[k] of_word(k).
template <typename Factor>
INLINE void sum_grid(const Grid& grid, Size topics, Factor of_word) {
  sum_down(grid, topics, Product<Factor>{grid.own, of_word});
  sum_across(grid, topics);
}

INLINE Size find_column(const Grid& grid, Size topics, Real target) {
  Size column = 0;
  UNROLLED for (int part = 0; part < PARTS; ++part) {
    column += __builtin_popcount(at_most(load(grid.across + part * WIDTH), every(target)));
  }
  return std::min(column, std::min<Size>(topics, GROUP) - 1);
}

// `length` is the number of topics, or their padded number where that is a constant.
INLINE Index find_topic(const Grid& grid, Size topics, Size length, Size column, Real target) {
  const Real left = target - grid.across[column - 1];
  Size place = 0;
  PRAGMA(GCC unroll 4) for (Size k = GROUP; k < length; k += GROUP) place += grid.down[k - GROUP + column] <= left;
  const Size topic = place * GROUP + column;
  return Index(topic < topics ? topic : topic - GROUP);  // rounding may reach the padding
}

INLINE Index draw(const Grid& grid, Size topics, Real uniform) {
  const Real target = uniform * grid.across[GROUP - 1];
  return find_topic(grid, topics, topics, find_column(grid, topics, target), target);
}

struct Tokens {
  Table<const Index> word, first_of_doc;
  Table<const Real> uniform;
};

inline Tokens read_tokens(Call& call, Size docs) {
  const auto word = call.input<Index>(ANY, 1);
  return {word, call.offsets(docs, word.rows), call.input<Real>(word.rows, 1)};
}

// A row of a table that is not padded.
struct PlainRow {
  const Real *values, *end;
  Size topics;

  INLINE Vector operator()(Size k) const { return k < topics ? first_lanes(load(values + k, end), topics - k, 0) : Vector{}; }
};

inline void assign_topics(Call& call) {
  const auto a = call.input<Real>(), b = call.input<Real>(ANY, a.cols);
  const Tokens tokens = read_tokens(call, a.rows);
  const auto topic = call.output<Index>(tokens.word.rows);
  std::fill(topic.row(tokens.first_of_doc[a.rows]), topic.end(), 0);
  const Chunks chunks(a.rows, topic.rows * padded(a.cols));
  call.in_parallel(chunks.count, [&](Size chunk) {
    Scratch scratch(Grid::length(a.cols));
    const Grid grid = Grid::at(scratch.data(), a.cols);
    for (Size doc = chunks.first(chunk); doc < chunks.first(chunk + 1); ++doc) {
      std::copy_n(a.row(doc), a.cols, grid.own);
      for (Size token = tokens.first_of_doc[doc]; token < tokens.first_of_doc[doc + 1]; ++token) {
        Call::require_index(tokens.word[token], b.rows);
        sum_grid(grid, a.cols, PlainRow{b.row(tokens.word[token]), b.end(), a.cols});
        topic[token] = draw(grid, a.cols, tokens.uniform[token]);
      }
    }
  });
}

// What every sampler reads, and the topics that it writes.
struct Pass {
  Size topics, docs;
  Table<const Index> totals, before;
  Table<const Real> alpha, beta, beta_totals;
  Tokens tokens;
  Table<Index> topic;
  Size alpha_stride;  // zero if all documents share one α

  const Real* alpha_of(Size doc) const { return alpha.data + doc * alpha_stride; }
  Real prior(Size word, Size k) const { return beta.row(word)[beta.cols == 1 ? 0 : k]; }
  INLINE Vector priors(Size word, Size k) const {
    return beta.cols == 1 ? every(beta[word]) : k < topics ? load(beta.row(word) + k, beta.end()) : Vector{};
  }
};

inline Pass begin_pass(Call& call) {
  Pass pass{};
  pass.totals = call.input<Index>(ANY, 1);
  const Size topics = pass.topics = pass.totals.rows;
  pass.alpha = call.input<Real>();
  pass.beta = call.input<Real>();
  Call::require(pass.beta.cols == 1 || pass.beta.cols == topics, "beta has the wrong shape");
  pass.beta_totals = call.input<Real>(topics, 1);
  pass.tokens = read_tokens(call, ANY);
  pass.docs = pass.tokens.first_of_doc.rows - 1;
  const bool shared = pass.alpha.rows == topics && pass.alpha.cols == 1;
  Call::require(shared || (pass.alpha.rows == pass.docs && pass.alpha.cols == topics), "alpha has the wrong shape");
  pass.alpha_stride = shared ? 0 : topics;
  pass.before = call.input<Index>(pass.tokens.word.rows, 1);
  pass.topic = call.output<Index>(pass.before.rows);
  std::fill(pass.topic.row(pass.tokens.first_of_doc[pass.docs]), pass.topic.end(), 0);
  return pass;
}

inline void check_tokens(const Pass& pass, Size doc, Size end) {
  const Size first = pass.tokens.first_of_doc[doc], last = pass.tokens.first_of_doc[end];
  require_indices(&pass.before[first], &pass.before[last], pass.topics);
  require_indices(&pass.tokens.word[first], &pass.tokens.word[last], pass.beta.rows);
}

// 1 / (n[k] + Σβ), with so many tokens `left_out` of n[k]. It is zero past the last topic.
inline std::vector<Real> scales(const Pass& pass, Size left_out) {
  std::vector<Real> scale(padded(pass.topics));
  for (Size k = 0; k < pass.topics; ++k) scale[k] = 1 / (pass.totals[k] - left_out + pass.beta_totals[k]);
  return scale;
}

inline void weigh_words(const Pass& pass, Table<const Index> words, Table<Real> weights, Size word, Size end) {
  for (; word < end; ++word) {
    for (Size k = 0; k < weights.cols; k += WIDTH) {
      store(weights.row(word) + k, k < pass.topics ? pass.priors(word, k) + load(words.row(word) + k, words.end()) : Vector{});
    }
  }
}

// n[v,k] + β[v], in padded rows.
inline Table<Real> word_weights(Call& call, const Pass& pass, Table<const Index> words) {
  const auto weights = call.output<Real>(words.rows, padded(pass.topics));
  const Chunks chunks(words.rows, words.rows * words.cols);
  call.in_parallel(chunks.count, [&](Size chunk) { weigh_words(pass, words, weights, chunks.first(chunk), chunks.first(chunk + 1)); });
  return weights;
}

// Count a document's topics, and set own[k] = (n[d,k] + α[k]) scale[k].
INLINE void begin_document(const Pass& pass, Size doc, const Real* scale, Index* counts, Real* own) {
  const Real* alpha = pass.alpha_of(doc);
  for (Size k = 0; k < pass.topics; k += WIDTH) {
    std::memset(counts + k, 0, WIDTH * sizeof(Index));
    store(own + k, load(alpha + k, pass.alpha.end()) * load(scale + k));
  }
  for (Size token = pass.tokens.first_of_doc[doc], stop = pass.tokens.first_of_doc[doc + 1]; token < stop; ++token) {
    const Index k = pass.before[token];
    own[k] = (++counts[k] + alpha[k]) * scale[k];
  }
}

// A padded row, which fetches that of an upcoming token as it is read.
struct PaddedRow {
  const Real *values, *upcoming;

  INLINE Vector operator()(Size k) const {
    if (k * sizeof(Real) % 64 == 0) __builtin_prefetch(upcoming + k);
    return load(values + k);
  }
};

inline void resample_in_turn(Call& call) {
  const Pass pass = begin_pass(call);
  const auto given = call.input<Index>(pass.beta.rows, pass.topics);
  const auto weights = word_weights(call, pass, given);
  const auto words = call.output<Index>(given.rows, given.cols);
  std::memmove(words.data, given.data, given.rows * given.cols * sizeof(Index));
  const Size topics = pass.topics, last = pass.tokens.first_of_doc[pass.docs] - 1;
  check_tokens(pass, 0, pass.docs);
  std::vector<Size> totals(pass.totals.data, pass.totals.end());
  std::vector<Real> scale = scales(pass, 0);
  std::vector<Index> counts(padded(topics));
  Scratch scratch(Grid::length(topics));
  const Grid grid = Grid::at(scratch.data(), topics);

  for (Size doc = 0; doc < pass.docs; ++doc) {
    begin_document(pass, doc, scale.data(), counts.data(), grid.own);
    const Real* alpha = pass.alpha_of(doc);
    for (Size token = pass.tokens.first_of_doc[doc]; token < pass.tokens.first_of_doc[doc + 1]; ++token) {
      const Index word = pass.tokens.word[token], upcoming = pass.tokens.word[std::min(token + 3, last)];
      prefetch(words.row(upcoming), topics * sizeof(Index));
      auto* of_word = reinterpret_cast<std::uint32_t*>(words.row(word));
      auto move = [&](Index k, int change) {
        scale[k] = 1 / ((totals[k] += change) + pass.beta_totals[k]);
        set_lane(grid.own, k, ((counts[k] += change) + alpha[k]) * scale[k]);
        set_lane(weights.row(word), k, Index(of_word[k] += change) + pass.prior(word, k));
      };
      move(pass.before[token], -1);
      sum_grid(grid, topics, PaddedRow{weights.row(word), weights.row(upcoming)});
      move(pass.topic[token] = draw(grid, topics, pass.tokens.uniform[token]), 1);
    }
  }
}
