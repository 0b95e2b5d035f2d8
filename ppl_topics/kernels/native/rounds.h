// The twin of `_in_rounds` in draws.py, for dense tables. A few documents at a time take all their
// rounds, so that their rows stay in the cache.

constexpr Size TILE_TOKENS = 1024, TILE_FLOATS = 2048;
constexpr int DRAWS_AT_ONCE = 8;  // one draw mostly waits, so several take turns

// A token, and the row of its document in the tile.
struct Turn {
  Index token, row;
};

// The weights of a token. That of its `old` topic is replaced by the one that leaves the token out.
struct Conditional {
  const Real* own;
  PaddedRow of_word;
  Vector old, without;

  INLINE Vector operator()(Size k) const { return lane_numbers() + Real(k) == old ? without : load(own + k) * of_word(k); }
};

// A word's weight without one token.
// Its count is rounded out first, since subtracting one from the weight would lose a tiny β.
INLINE Real without_token(Real weight, Real prior) {
  constexpr Real ROUNDER = Whole(1) << FRACTION_BITS;
  return (weight - prior + ROUNDER) - (ROUNDER + 1) + prior;
}

struct Frozen {
  Table<Real> weights;
  const Real *scale, *scale_without;
};

inline void resample_documents(const Pass& shared, const Frozen frozen, Size doc, Size end) {
  const Pass pass = shared;  // the compiler knows that no store changes a local copy
  const Size topics = pass.topics, stride = padded(topics), rows = TILE_FLOATS / stride + 1;
  const auto first_of_doc = pass.tokens.first_of_doc;
  check_tokens(pass, doc, end);
  Scratch scratch(rows * stride + DRAWS_AT_ONCE * Grid::length(topics));
  std::vector<Index> zeros(rows * stride);
  const Table<Index> counts{zeros.data(), rows, stride};
  const Table<Real> own{scratch.data(), rows, stride};
  Grid grids[DRAWS_AT_ONCE];
  for (int i = 0; i < DRAWS_AT_ONCE; ++i) grids[i] = Grid::at(own.end() + i * Grid::length(topics), topics);
  std::vector<Turn> turns;

  for (Size next; doc < end; doc = next) {
    next = doc + 1;
    while (next < std::min(end, doc + rows) && first_of_doc[next] - first_of_doc[doc] < TILE_TOKENS) ++next;
    const Size room = (first_of_doc[next] - first_of_doc[doc]) / ROUNDS + rows + 2 * DRAWS_AT_ONCE;
    turns.resize(std::max<Size>(turns.size(), ROUNDS * room));
    Size sizes[ROUNDS] = {};
    for (Index row = 0; row < next - doc; ++row) {
      begin_document(pass, doc + row, frozen.scale, counts.row(row), own.row(row));
      for (Size token = first_of_doc[doc + row], stop = first_of_doc[doc + row + 1]; token < stop; token += ROUNDS) {
        UNROLLED for (Size round = 0; round < ROUNDS; ++round) {
          turns[round * room + sizes[round]] = {Index(token + round), row};
          sizes[round] += token + round < stop;
        }
      }
    }

    for (Size round = 0; round < ROUNDS && sizes[round] > 0; ++round) {
      Turn *first = &turns[round * room], *last = first + sizes[round];
      std::fill_n(last, 2 * DRAWS_AT_ONCE, last[-1]);  // the last token is drawn again, to no effect
      // Each stage is a loop of its own, so that the processor overlaps the draws' waits.
      for (const Turn* turn = first; turn < last; turn += DRAWS_AT_ONCE) {
        for (int i = 0; i < DRAWS_AT_ONCE; ++i) {
          const auto [token, row] = turn[i];
          const Index old = pass.before[token], word = pass.tokens.word[token];
          const PaddedRow of_word{frozen.weights.row(word), frozen.weights.row(pass.tokens.word[turn[i + DRAWS_AT_ONCE].token])};
          const Real in_doc = (counts.row(row)[old] - 1 + pass.alpha_of(doc + row)[old]) * frozen.scale_without[old];
          const Real without = in_doc * without_token(of_word.values[old], pass.prior(word, old));
          sum_weights(grids[i], topics, Conditional{own.row(row), of_word, every(old), every(without)});
        }
        for (int i = 0; i < DRAWS_AT_ONCE; ++i) {
          pass.topic[turn[i].token] = draw(grids[i], topics, pass.tokens.uniform[turn[i].token]);
        }
      }
      for (const Turn* turn = first; round + 1 < ROUNDS && turn < last; ++turn) {
        const Index old = pass.before[turn->token], drawn = pass.topic[turn->token];
        const Real* alpha = pass.alpha_of(doc + turn->row);
        Index* of_doc = counts.row(turn->row);
        Real* weights = own.row(turn->row);
        weights[old] = (--of_doc[old] + alpha[old]) * frozen.scale[old];
        weights[drawn] = (++of_doc[drawn] + alpha[drawn]) * frozen.scale[drawn];
      }
    }
  }
}

inline void resample_in_rounds(Call& call) {
  const Pass pass = begin_pass(call);
  const auto scale = scales(pass, 0), scale_without = scales(pass, 1);
  const auto words = call.input<Index>(pass.beta.rows, pass.topics);
  const Frozen frozen{word_weights(call, pass, words), scale.data(), scale_without.data()};
  call.in_even_shares(pass.tokens.first_of_doc, pass.topic.rows * padded(pass.topics), [&](Size doc, Size end) {
    resample_documents(pass, frozen, doc, end);
  });
}
