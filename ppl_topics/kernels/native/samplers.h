// The twins of tokens.py. A row of weights is a grid of GROUP columns. A draw finds the column
// from the columns' totals, and then the place in it from its running sums, with no branch.

constexpr int DOCS_AT_ONCE = 8;  // one draw mostly waits, so several documents take turns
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

// Fill the sums for the weights own[k] of_word(k), where `of_word` gives a vector from k on.
template <typename Factor>
INLINE void sum_grid(const Grid& grid, Size topics, Factor of_word) {
  Vector running[PARTS] = {};
  for (Size row = 0; row * GROUP < topics; ++row) {
    UNROLLED for (int part = 0; part < PARTS; ++part) {
      const Size k = row * GROUP + part * WIDTH;
      running[part] += load(grid.own + k) * of_word(k);
      store(grid.down + k, running[part]);
    }
  }
  UNROLLED for (int part = 0; part < PARTS; ++part) {
    running[part] = running_sums(running[part]);
    if (part > 0) running[part] += running[part - 1][WIDTH - 1];
    store(grid.across + part * WIDTH, running[part]);
  }
}

INLINE Index draw(const Grid& grid, Size topics, Real uniform) {
  const Real target = uniform * grid.across[GROUP - 1];
  Size column = 0;
  UNROLLED for (int part = 0; part < PARTS; ++part) {
    column += __builtin_popcount(at_most(load(grid.across + part * WIDTH), every(target)));
  }
  column = std::min(column, std::min<Size>(topics, GROUP) - 1);
  const Real left = target - grid.across[column - 1];
  Size place = 0;
  for (Size k = GROUP; k < topics; k += GROUP) place += grid.down[k - GROUP + column] <= left;
  const Size topic = place * GROUP + column;
  return Index(topic < topics ? topic : topic - GROUP);  // rounding may reach the padding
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

// What both samplers read, and what they write. `topic` may be `before`, and `new_words` `words`.
struct Pass {
  Table<const Index> words, totals, before;
  Table<const Real> alpha, beta, beta_totals;
  Tokens tokens;
  Table<Index> topic, new_docs, new_words;
  Table<Real> weights;  // n[v,k] + β[v], in padded rows
  Size alpha_stride;    // zero if all documents share one α

  const Real* alpha_of(Size doc) const { return alpha.data + doc * alpha_stride; }
  Real prior(Size word, Size k) const { return beta.row(word)[beta.cols == 1 ? 0 : k]; }
};

inline void weigh_words(const Pass& pass, Size word, Size end) {
  const Size topics = pass.words.cols;
  for (; word < end; ++word) {
    for (Size k = 0; k < pass.weights.cols; k += WIDTH) {
      Vector weights = {};
      if (k < topics) {
        weights = pass.beta.cols == 1 ? every(pass.beta[word]) : load(pass.beta.row(word) + k, pass.beta.end());
        weights += load(pass.words.row(word) + k, pass.words.end());
      }
      store(pass.weights.row(word) + k, weights);
    }
  }
}

inline Pass begin_pass(Call& call) {
  Pass pass{};
  pass.words = call.input<Index>();
  const Size words = pass.words.rows, topics = pass.words.cols;
  pass.totals = call.input<Index>(topics, 1);
  pass.alpha = call.input<Real>();
  pass.beta = call.input<Real>(words);
  Call::require(pass.beta.cols == 1 || pass.beta.cols == topics, "beta has the wrong shape");
  pass.beta_totals = call.input<Real>(topics, 1);
  pass.new_docs = call.output<Index>(ANY, topics);
  const bool shared = pass.alpha.rows == topics && pass.alpha.cols == 1;
  Call::require(shared || (pass.alpha.rows == pass.new_docs.rows && pass.alpha.cols == topics),
                "alpha has the wrong shape");
  pass.alpha_stride = shared ? 0 : topics;
  pass.tokens = read_tokens(call, pass.new_docs.rows);
  pass.before = call.input<Index>(pass.tokens.word.rows, 1);
  pass.topic = call.output<Index>(pass.before.rows);
  pass.new_words = call.output<Index>(words, topics);
  pass.weights = call.output<Real>(words, padded(topics));
  std::fill(pass.topic.row(pass.tokens.first_of_doc[pass.new_docs.rows]), pass.topic.end(), 0);
  const Chunks chunks(words, words * topics);
  call.in_parallel(chunks.count, [&](Size chunk) { weigh_words(pass, chunks.first(chunk), chunks.first(chunk + 1)); });
  return pass;
}

inline void check_tokens(const Pass& pass, Size doc, Size end) {
  const Size first = pass.tokens.first_of_doc[doc], last = pass.tokens.first_of_doc[end];
  require_indices(&pass.before[first], &pass.before[last], pass.words.cols);
  require_indices(&pass.tokens.word[first], &pass.tokens.word[last], pass.words.rows);
}

// Count a document's topics, and set own[k] = (n[d,k] + α[k]) scale[k].
INLINE Index* begin_document(const Pass& pass, Size doc, const Real* scale, Real* own) {
  const Size topics = pass.words.cols;
  Index* counts = pass.new_docs.row(doc);
  const Real* alpha = pass.alpha_of(doc);
  std::fill_n(counts, topics, 0);
  for (Size k = 0; k < topics; k += WIDTH) {
    store(own + k, load(alpha + k, pass.alpha.end()) * load(scale + k));
  }
  for (Size token = pass.tokens.first_of_doc[doc], stop = pass.tokens.first_of_doc[doc + 1]; token < stop; ++token) {
    const Index k = pass.before[token];
    own[k] = (++counts[k] + alpha[k]) * scale[k];
  }
  return counts;
}

// The share of a word's weight that is left without one token.
// Its count is rounded out first, since subtracting one from the weight would lose a tiny β.
INLINE Real share_left(const Pass& pass, Index word, Index k) {
  constexpr Real ROUNDER = Whole(1) << FRACTION_BITS;
  const Real weight = pass.weights.row(word)[k], prior = pass.prior(word, k);
  return ((weight - prior + ROUNDER) - (ROUNDER + 1) + prior) / weight;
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
  const Size topics = pass.words.cols, last = pass.tokens.first_of_doc[pass.new_docs.rows] - 1;
  check_tokens(pass, 0, pass.new_docs.rows);
  std::memmove(pass.new_words.data, pass.words.data, pass.words.rows * topics * sizeof(Index));
  std::vector<Size> totals(pass.totals.data, pass.totals.end());
  std::vector<Real> scale(padded(topics));
  for (Size k = 0; k < topics; ++k) scale[k] = 1 / (totals[k] + pass.beta_totals[k]);
  Scratch scratch(Grid::length(topics));
  const Grid grid = Grid::at(scratch.data(), topics);

  for (Size doc = 0; doc < pass.new_docs.rows; ++doc) {
    Index* counts = begin_document(pass, doc, scale.data(), grid.own);
    const Real* alpha = pass.alpha_of(doc);
    for (Size token = pass.tokens.first_of_doc[doc]; token < pass.tokens.first_of_doc[doc + 1]; ++token) {
      const Index word = pass.tokens.word[token], upcoming = pass.tokens.word[std::min(token + 3, last)];
      prefetch(pass.new_words.row(upcoming), topics * sizeof(Index));
      auto* of_word = reinterpret_cast<std::uint32_t*>(pass.new_words.row(word));
      auto move = [&](Index k, int change) {
        scale[k] = 1 / ((totals[k] += change) + pass.beta_totals[k]);
        set_lane(grid.own, k, ((counts[k] += change) + alpha[k]) * scale[k]);
        set_lane(pass.weights.row(word), k, Index(of_word[k] += change) + pass.prior(word, k));
      };
      move(pass.before[token], -1);
      sum_grid(grid, topics, PaddedRow{pass.weights.row(word), pass.weights.row(upcoming)});
      move(pass.topic[token] = draw(grid, topics, pass.tokens.uniform[token]), 1);
    }
  }
}

// `scale` is 1 / (n[k] + Σβ), and `scale_without` leaves one token out of n[k].
inline void resample_documents(const Pass& shared, Size doc, Size end, const Real* scale, const Real* scale_without) {
  const Pass pass = shared;  // the compiler knows that no store changes a local copy
  const Size topics = pass.words.cols, last = pass.tokens.first_of_doc[end] - 1;
  check_tokens(pass, doc, end);
  struct Turn {
    Size token, stop;
    Index* counts;
    const Real* alpha;
    Grid grid;
    const Real* weights;
    Real restored;
    Index old, drawn;
  } turns[DOCS_AT_ONCE];
  Scratch scratch(DOCS_AT_ONCE * Grid::length(topics));
  for (int i = 0; i < DOCS_AT_ONCE; ++i) {
    turns[i] = {0, 0, nullptr, nullptr, Grid::at(scratch.data() + i * Grid::length(topics), topics), nullptr, 0, 0, 0};
  }
  for (Turn* active = turns + DOCS_AT_ONCE;;) {
    Size rounds = last + 1;  // until the next document ends
    for (Turn* turn = turns; turn < active;) {
      for (; turn->token == turn->stop && doc < end; ++doc) {
        turn->counts = begin_document(pass, doc, scale, turn->grid.own);
        turn->alpha = pass.alpha_of(doc);
        turn->token = pass.tokens.first_of_doc[doc];
        turn->stop = pass.tokens.first_of_doc[doc + 1];
      }
      if (turn->token == turn->stop) {
        std::swap(*turn, *--active);
      } else {
        rounds = std::min(rounds, turn->stop - turn->token);
        ++turn;
      }
    }
    if (active == turns) return;
    // Each stage is a loop of its own, so that the processor overlaps the documents' waits.
    for (; rounds > 0; --rounds) {
      for (Turn* turn = turns; turn < active; ++turn) {
        const Index old = turn->old = pass.before[turn->token], word = pass.tokens.word[turn->token];
        const Real others = --turn->counts[old] + turn->alpha[old];
        turn->weights = pass.weights.row(word);
        turn->restored = others * scale[old];
        turn->grid.own[old] = others * scale_without[old] * share_left(pass, word, old);
      }
      for (Turn* turn = turns; turn < active; ++turn) {
        const Real* upcoming = pass.weights.row(pass.tokens.word[std::min(turn->token + 1, last)]);
        sum_grid(turn->grid, topics, PaddedRow{turn->weights, upcoming});
      }
      for (Turn* turn = turns; turn < active; ++turn) {
        turn->drawn = draw(turn->grid, topics, pass.tokens.uniform[turn->token]);
      }
      for (Turn* turn = turns; turn < active; ++turn) {
        const Index drawn = pass.topic[turn->token++] = turn->drawn;
        turn->grid.own[turn->old] = turn->restored;
        turn->grid.own[drawn] = (++turn->counts[drawn] + turn->alpha[drawn]) * scale[drawn];
      }
      // So many streams at once are more than the processor follows by itself.
      const Size later = std::min(turns[rounds % DOCS_AT_ONCE].token + 32, last);
      __builtin_prefetch(&pass.before[later]);
      __builtin_prefetch(&pass.tokens.word[later]);
      __builtin_prefetch(&pass.tokens.uniform[later]);
      __builtin_prefetch(&pass.topic[later], 1);
    }
  }
}

inline void resample_at_once(Call& call) {
  const Pass pass = begin_pass(call);
  const Size topics = pass.words.cols, tokens = pass.topic.rows;
  const auto by_word = call.input<Index>(tokens, 1), first_of_word = call.offsets(pass.words.rows, tokens);
  std::vector<Real> scale(padded(topics)), scale_without(topics);
  for (Size k = 0; k < topics; ++k) {
    scale[k] = 1 / (pass.totals[k] + pass.beta_totals[k]);
    scale_without[k] = 1 / (Size(pass.totals[k]) - 1 + pass.beta_totals[k]);
  }
  call.in_even_shares(pass.tokens.first_of_doc, tokens * padded(topics), [&](Size begin, Size end) {
    resample_documents(pass, begin, end, scale.data(), scale_without.data());
  });

  call.in_even_shares(first_of_word, pass.words.rows * topics + 8 * tokens, [&](Size begin, Size end) {
    const Size last = first_of_word[end] - 1;
    require_indices(&by_word[first_of_word[begin]], &by_word[last + 1], tokens);
    std::fill(pass.new_words.row(begin), pass.new_words.row(end), 0);
    for (Size word = begin; word < end; ++word) {
      Index* counts = pass.new_words.row(word);
      for (Size at = first_of_word[word], stop = first_of_word[word + 1]; at < stop; ++at) {
        __builtin_prefetch(&pass.topic[by_word[std::min(at + 32, last)]]);
        ++counts[pass.topic[by_word[at]]];
      }
    }
  });
}
