// The twin of `_in_rounds` in draws.py, for dense tables. A tile of a few documents takes all its
// rounds before the next, so that its rows stay in the cache.

constexpr Size TILE_TOKENS = 1024, TILE_FLOATS = 2048;
constexpr int DRAWS_AT_ONCE = 16;  // one draw mostly waits, so several take turns

// A token, and where the row of its document begins in the tile.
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

// A document's factor of each weight is (n[d,k] + α[k]) scale[k], and `less` leaves one token out of it.
struct Tile {
  Index* counts;
  Real *own, *less;

  INLINE void weigh(const Pass& pass, const Frozen& frozen, Size doc, Size rows, Size stride) const {
    for (Size row = 0; row < rows; ++row) {
      for (Size k = 0, at = row * stride; k < stride; k += WIDTH, at += WIDTH) {
        const Vector alpha = k < pass.topics ? load(pass.alpha_of(doc + row) + k, pass.alpha.end()) : Vector{};
        const Vector count = load(counts + at, counts + at + WIDTH);
        store(own + at, (count + alpha) * load(frozen.scale + k));
        store(less + at, (count - 1 + alpha) * load(frozen.scale_without + k));
      }
    }
  }
};

// A grid of HEIGHT rows has its loops unrolled. Zero stands for any greater height.
template <int HEIGHT>
void draw_round(const Pass& shared, const Frozen frozen, const Tile tile, const Turn* turn, const Turn* last, Real* sums) {
  const Pass pass = shared;  // the compiler knows that no store changes a local copy
  const Size stride = HEIGHT ? HEIGHT * GROUP : frozen.weights.cols;
  const Table<Real> weights{frozen.weights.data, frozen.weights.rows, stride};
  auto grid = [=](int i) { return Grid{nullptr, sums + i * (stride + 2 * GROUP), sums + i * (stride + 2 * GROUP) + stride + GROUP}; };
  // Each stage is a loop of its own, so that the processor overlaps the draws' waits.
  for (; turn < last; turn += DRAWS_AT_ONCE) {
    Real olds[DRAWS_AT_ONCE], without[DRAWS_AT_ONCE], targets[DRAWS_AT_ONCE];
    const Real* of_word[DRAWS_AT_ONCE];
    Size columns[DRAWS_AT_ONCE];
    for (int i = 0; i < DRAWS_AT_ONCE; ++i) {
      const Index old = pass.before[turn[i].token], word = pass.tokens.word[turn[i].token];
      olds[i] = old, of_word[i] = weights.row(word);
      without[i] = tile.less[turn[i].row + old] * without_token(of_word[i][old], pass.prior(word, old));
    }
    for (int i = 0; i < DRAWS_AT_ONCE; ++i) {
      const PaddedRow row{of_word[i], weights.row(pass.tokens.word[turn[i + DRAWS_AT_ONCE].token])};
      sum_down(grid(i), stride, Conditional{tile.own + turn[i].row, row, every(olds[i]), every(without[i])});
    }
    for (int i = 0; i < DRAWS_AT_ONCE; ++i) sum_across(grid(i), stride);
    for (int i = 0; i < DRAWS_AT_ONCE; ++i) {
      targets[i] = pass.tokens.uniform[turn[i].token] * grid(i).across[GROUP - 1];
      columns[i] = find_column(grid(i), pass.topics, targets[i]);
    }
    for (int i = 0; i < DRAWS_AT_ONCE; ++i) {
      pass.topic[turn[i].token] = find_topic(grid(i), pass.topics, stride, columns[i], targets[i]);
    }
  }
}

inline void resample_documents(const Pass& shared, const Frozen frozen, Size doc, Size end) {
  const Pass pass = shared;
  const Size stride = padded(pass.topics), rows = TILE_FLOATS / stride + 1;
  const auto first_of_doc = pass.tokens.first_of_doc;
  const decltype(&draw_round<0>) by_height[] = {draw_round<1>, draw_round<2>, draw_round<3>, draw_round<4>, draw_round<0>};
  check_tokens(pass, doc, end);
  Scratch scratch(2 * rows * stride + DRAWS_AT_ONCE * (stride + 2 * GROUP));
  std::vector<Index> counts(rows * stride);
  const Tile tile{counts.data(), scratch.data(), scratch.data() + rows * stride};
  std::vector<Turn> turns;

  for (Size next; doc < end; doc = next) {
    next = doc + 1;
    while (next < std::min(end, doc + rows) && first_of_doc[next] - first_of_doc[doc] < TILE_TOKENS) ++next;
    const Size room = (first_of_doc[next] - first_of_doc[doc]) / ROUNDS + rows + 2 * DRAWS_AT_ONCE;
    turns.resize(std::max<Size>(turns.size(), ROUNDS * room));
    std::fill_n(tile.counts, (next - doc) * stride, 0);
    Size sizes[ROUNDS] = {};
    for (Size own = doc; own < next; ++own) {
      const Index row = Index((own - doc) * stride);
      for (Size token = first_of_doc[own], stop = first_of_doc[own + 1]; token < stop; token += ROUNDS) {
        UNROLLED for (Size round = 0; round < ROUNDS; ++round) {
          turns[round * room + sizes[round]] = {Index(token + round), row};
          sizes[round] += token + round < stop;
          tile.counts[row + pass.before[std::min(token + round, stop - 1)]] += token + round < stop;
        }
      }
    }

    for (Size round = 0; round < ROUNDS && sizes[round] > 0; ++round) {
      Turn *first = &turns[round * room], *last = first + sizes[round];
      std::fill_n(last, 2 * DRAWS_AT_ONCE, last[-1]);  // the last token is drawn again, to no effect
      tile.weigh(pass, frozen, doc, next - doc, stride);
      by_height[std::min<Size>(stride / GROUP - 1, 4)](pass, frozen, tile, first, last, tile.less + rows * stride);
      for (const Turn* turn = first; round + 1 < ROUNDS && turn < last; ++turn) {
        --tile.counts[turn->row + pass.before[turn->token]];
        ++tile.counts[turn->row + pass.topic[turn->token]];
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
