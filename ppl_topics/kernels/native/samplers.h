// The twins of tokens.py. A row of weights is a grid of GROUP columns. A draw finds the column
// from the columns' totals, and then the place in it from its running sums, with no branch.

constexpr int DOCS_AT_ONCE = 8;  // one draw mostly waits, so several documents take turns

// `sums` has the running sums down each column.
INLINE Index draw(const Real* sums, Size topics, Real uniform) {
  const Size height = (topics + GROUP - 1) / GROUP;
  Real across[GROUP + 1];
  Vector parts[GROUP / WIDTH];
  Real total = across[0] = 0;
  UNROLLED for (int part = 0; part < GROUP / WIDTH; ++part) {
    parts[part] = running_sums(load(sums + (height - 1) * GROUP + part * WIDTH)) + total;
    store(across + 1 + part * WIDTH, parts[part]);
    total = parts[part][WIDTH - 1];
  }
  const Real target = uniform * total;
  Size column = 0, place = 0;
  UNROLLED for (int part = 0; part < GROUP / WIDTH; ++part) {
    column += __builtin_popcount(at_most(parts[part], every(target)));
  }
  column = std::min(column, std::min<Size>(topics, GROUP) - 1);
  const Real left = target - across[column];
  for (Size row = 0; row < height - 1; ++row) place += sums[row * GROUP + column] <= left;
  const Size topic = place * GROUP + column;
  return Index(topic < topics ? topic : topic - GROUP);  // rounding may reach the padding
}

// Running sums down the columns of own[k] (row[k] + prior[k] − [k = left_out]).
// `own` is zero past the last topic. The prior is a row, or one number.
template <typename T>
INLINE void sum_columns(const Real* own, const Table<T>& table, Size row, const Table<const Real>& prior,
                        Index left_out, Real* sums) {
  Vector running[GROUP / WIDTH] = {}, topic = lane_numbers() - Real(left_out);
  const Real* priors = prior.row(prior.rows == 1 ? 0 : row);
  const Size topics = table.cols;
  const T *values = table.row(row), *end = table.end();
  const bool one_prior = prior.cols == 1;
  const Vector only = every(priors[0]);
  for (Size k = 0; k < topics;) {
    UNROLLED for (int part = 0; part < GROUP / WIDTH; ++part, k += WIDTH, topic += Real(WIDTH)) {
      if (part == 0 || k < topics) {
        Vector counts = load(values + k, end);
        counts = topic == 0 ? counts - 1 : counts;
        running[part] += load(own + k) * (counts + (one_prior ? only : load(priors + k, prior.end())));
      }
      store(sums + k, running[part]);
    }
  }
}

struct Tokens {
  Table<const Index> word, first_of_doc;
  Table<const Real> uniform;
};

inline Tokens read_tokens(Call& call, Size docs) {
  const auto word = call.input<Index>(ANY, 1);
  return {word, call.offsets(docs, word.rows), call.input<Real>(word.rows, 1)};
}

inline void assign_topics(Call& call) {
  const auto a = call.input<Real>(), b = call.input<Real>(ANY, a.cols);
  const Tokens tokens = read_tokens(call, a.rows);
  const auto topic = call.output<Index>(tokens.word.rows);
  std::fill(topic.row(tokens.first_of_doc[a.rows]), topic.end(), 0);
  const Real zero = 0;
  const Chunks chunks(a.rows, topic.rows * padded(a.cols));
  call.in_parallel(chunks.count, [&](Size chunk) {
    std::vector<Real> own(padded(a.cols)), sums(own.size());
    for (Size doc = chunks.first(chunk); doc < chunks.first(chunk + 1); ++doc) {
      std::copy_n(a.row(doc), a.cols, own.begin());
      for (Size token = tokens.first_of_doc[doc]; token < tokens.first_of_doc[doc + 1]; ++token) {
        Call::require_index(tokens.word[token], b.rows);
        sum_columns(own.data(), b, tokens.word[token], {&zero, 1, 1}, -1, sums.data());
        topic[token] = draw(sums.data(), a.cols, tokens.uniform[token]);
      }
    }
  });
}

// What both samplers read, and the topics and counts that they write.
struct Pass {
  Table<const Index> words, totals, before;
  Table<const Real> alpha, beta, beta_totals;
  Tokens tokens;
  Table<Index> topic, new_docs, new_words, new_totals;
};

inline Pass read_pass(Call& call) {
  Pass pass{};
  pass.words = call.input<Index>();
  const Size topics = pass.words.cols;
  pass.totals = call.input<Index>(topics, 1);
  pass.alpha = call.input<Real>(topics, 1);
  pass.beta = call.input<Real>(pass.words.rows);
  Call::require(pass.beta.cols == 1 || pass.beta.cols == topics, "beta has the wrong shape");
  pass.beta_totals = call.input<Real>(topics, 1);
  pass.new_docs = call.output<Index>(ANY, topics);
  pass.tokens = read_tokens(call, pass.new_docs.rows);
  pass.before = call.input<Index>(pass.tokens.word.rows, 1);
  pass.topic = call.output<Index>(pass.before.rows);
  pass.new_words = call.output<Index>(pass.words.rows, topics);
  pass.new_totals = call.output<Index>(topics);
  std::fill(pass.topic.row(pass.tokens.first_of_doc[pass.new_docs.rows]), pass.topic.end(), 0);
  return pass;
}

// Count a document's topics, check its tokens, and set own[k] = (n[d,k] + α[k]) scale[k].
INLINE Index* begin_document(const Pass& pass, Size doc, const Real* scale, Real* own) {
  const Size topics = pass.words.cols;
  Index* counts = pass.new_docs.row(doc);
  std::fill_n(counts, topics, 0);
  for (Size k = 0; k < topics; k += WIDTH) {
    store(own + k, load(pass.alpha.data + k, pass.alpha.end()) * load(scale + k));
  }
  for (Size token = pass.tokens.first_of_doc[doc]; token < pass.tokens.first_of_doc[doc + 1]; ++token) {
    const Index k = pass.before[token];
    Call::require_index(k, topics);
    Call::require_index(pass.tokens.word[token], pass.words.rows);
    own[k] = (++counts[k] + pass.alpha[k]) * scale[k];
  }
  return counts;
}

inline void resample_in_turn(Call& call) {
  const Pass pass = read_pass(call);
  const Size topics = pass.words.cols, last = pass.tokens.first_of_doc[pass.new_docs.rows] - 1;
  std::copy_n(pass.words.data, pass.words.rows * topics, pass.new_words.data);
  std::vector<Size> totals(pass.totals.data, pass.totals.end());
  std::vector<Real> scale(padded(topics)), own(scale.size()), sums(scale.size());
  for (Size k = 0; k < topics; ++k) scale[k] = 1 / (totals[k] + pass.beta_totals[k]);

  for (Size doc = 0; doc < pass.new_docs.rows; ++doc) {
    Index* counts = begin_document(pass, doc, scale.data(), own.data());
    auto move = [&](Index k, int change) {
      scale[k] = 1 / ((totals[k] += change) + pass.beta_totals[k]);
      own[k] = ((counts[k] += change) + pass.alpha[k]) * scale[k];
    };
    for (Size token = pass.tokens.first_of_doc[doc]; token < pass.tokens.first_of_doc[doc + 1]; ++token) {
      const Index word = pass.tokens.word[token], old = pass.before[token];
      const auto upcoming = std::uint32_t(pass.tokens.word[std::min(token + 3, last)]);
      prefetch(pass.new_words.row(std::min<Size>(upcoming, pass.words.rows - 1)), topics * sizeof(Index));
      move(old, -1);
      sum_columns(own.data(), pass.new_words, word, pass.beta, old, sums.data());
      const Index drawn = pass.topic[token] = draw(sums.data(), topics, pass.tokens.uniform[token]);
      move(drawn, 1);
      auto* of_word = reinterpret_cast<std::uint32_t*>(pass.new_words.row(word));
      --of_word[old];
      ++of_word[drawn];
    }
  }
  std::copy(totals.begin(), totals.end(), pass.new_totals.data);
}

// `scale` is 1 / (n[k] + Σβ), and `scale_without` leaves one token out of n[k].
inline void resample_documents(const Pass& shared, Size doc, Size end, const Real* scale, const Real* scale_without) {
  const Pass pass = shared;  // a copy, which no store can be feared to change
  const Size topics = pass.words.cols, stride = padded(topics);
  struct Turn {
    Size token, stop;
    Index* counts;
    Real *own, *sums;
  } turns[DOCS_AT_ONCE];
  std::vector<Real> scratch(2 * DOCS_AT_ONCE * stride + GROUP);
  Real* aligned = scratch.data() + -reinterpret_cast<std::uintptr_t>(scratch.data()) % 64 / sizeof(Real);
  for (int i = 0; i < DOCS_AT_ONCE; ++i) {
    turns[i] = {0, 0, nullptr, aligned + 2 * i * stride, aligned + (2 * i + 1) * stride};
  }
  for (int active = DOCS_AT_ONCE;;) {
    for (int i = 0; i < active; ++i) {
      Turn& turn = turns[i];
      for (; turn.token == turn.stop && doc < end; ++doc) {
        turn.counts = begin_document(pass, doc, scale, turn.own);
        turn.token = pass.tokens.first_of_doc[doc];
        turn.stop = pass.tokens.first_of_doc[doc + 1];
      }
      if (turn.token == turn.stop) {
        std::swap(turns[i--], turns[--active]);
        continue;
      }
      const Index old = pass.before[turn.token];
      turn.own[old] = (--turn.counts[old] + pass.alpha[old]) * scale_without[old];
      prefetch(pass.words.row(pass.tokens.word[std::min(turn.token + 1, turn.stop - 1)]), topics * sizeof(Index));
    }
    if (!active) return;
    for (int i = 0; i < active; ++i) {
      const Turn& turn = turns[i];
      sum_columns(turn.own, pass.words, pass.tokens.word[turn.token], pass.beta, pass.before[turn.token], turn.sums);
    }
    for (int i = 0; i < active; ++i) {
      pass.topic[turns[i].token] = draw(turns[i].sums, topics, pass.tokens.uniform[turns[i].token]);
    }
    for (int i = 0; i < active; ++i) {
      Turn& turn = turns[i];
      const Index old = pass.before[turn.token], drawn = pass.topic[turn.token++];
      turn.own[old] = (turn.counts[old] + pass.alpha[old]) * scale[old];
      turn.own[drawn] = (++turn.counts[drawn] + pass.alpha[drawn]) * scale[drawn];
    }
  }
}

inline void resample_at_once(Call& call) {
  const Pass pass = read_pass(call);
  const Size topics = pass.words.cols, tokens = pass.topic.rows;
  const auto by_word = call.input<Index>(tokens, 1), first_of_word = call.offsets(pass.words.rows, tokens);
  std::vector<Real> scale(padded(topics)), scale_without(topics);
  for (Size k = 0; k < topics; ++k) {
    scale[k] = 1 / (pass.totals[k] + pass.beta_totals[k]);
    scale_without[k] = 1 / (Size(pass.totals[k]) - 1 + pass.beta_totals[k]);
  }
  // Long documents need long chunks, or few of them would be left to take turns.
  const Size docs = pass.new_docs.rows;
  const Chunks by_doc(docs, std::min(tokens * padded(topics), docs / (6 * DOCS_AT_ONCE) * CHUNK_WORK));
  call.in_parallel(by_doc.count, [&](Size chunk) {
    resample_documents(pass, by_doc.first(chunk), by_doc.first(chunk + 1), scale.data(), scale_without.data());
  });

  const Chunks chunks(pass.words.rows, pass.words.rows * topics + 8 * tokens);
  std::vector<Index> parts(chunks.count * topics);
  call.in_parallel(chunks.count, [&](Size chunk) {
    std::vector<Index> totals(topics);
    for (Size word = chunks.first(chunk); word < chunks.first(chunk + 1); ++word) {
      Index* counts = pass.new_words.row(word);
      std::fill_n(counts, topics, 0);
      for (Size at = first_of_word[word], stop = first_of_word[word + 1]; at < stop; ++at) {
        Call::require_index(by_word[at], tokens);
        const Index k = pass.topic[by_word[at]];
        ++counts[k];
        ++totals[k];
      }
    }
    std::copy(totals.begin(), totals.end(), &parts[chunk * topics]);
  });
  std::fill_n(pass.new_totals.data, topics, 0);
  for (Size chunk = 0; chunk < chunks.count; ++chunk) {
    for (Size k = 0; k < topics; ++k) pass.new_totals[k] += parts[chunk * topics + k];
  }
}
