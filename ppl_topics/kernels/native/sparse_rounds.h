// The twin of `_in_rounds` in draws.py, for sparse tables and one α. A token's weights are
//
//     n[d,k] φ[k] + α[k] φ[k],  where φ[k] = (n[v,k] + β[v]) / (n[k] + Σβ).
//
// The first part has a few topics, and the second is the same for every token of a word. So a round
// goes word by word, sums the second part once, and lets a token add only its document's topics.

constexpr Real LEAST_LEFT = Real(1) / 1024;  // of a sum, below which a subtraction loses too many digits
constexpr Size VISITS_AHEAD = 8;

// Where a document's counts lie, and how many topics it has.
struct Held {
  Index slot, topics;
};

struct SparsePass {
  Pass pass;
  Table<const Index> doc;
  ByWord list;
  Slots<const Index> words;
  Slots<Index> docs;
  Held* held;
  const Real *alpha, *scale, *scale_without;  // padded with zeros
};

// What a draw needs to know of its token.
struct Visit {
  Index token, old;
  Held doc;
  Real uniform;
};

// One word's rows.
struct Word {
  Size topics;
  Real *counts, *phi;
  Real* lost;   // what a token's old topic loses when the token is left out; zero at the others
  Real* prior;  // the running sums of α φ in the order of draws; the row before it has each column's start
  Real total;

  static Size length(Size topics) { return 4 * padded(topics) + GROUP; }
  static Word at(Real* zeros, Size topics) {
    const Size size = padded(topics);
    return {topics, zeros, zeros + size, zeros + 2 * size, zeros + 3 * size + GROUP, 0};
  }

  INLINE void weigh(const SparsePass& sparse, Size v) {
    Vector running[PARTS] = {};
    for (Size row = 0; row < topics; row += GROUP) {
      UNROLLED for (int part = 0; part < PARTS; ++part) {
        const Size k = row + part * WIDTH;
        const Vector weights = (load(counts + k) + sparse.pass.priors(v, k)) * load(sparse.scale + k);
        store(phi + k, weights);
        store(prior + k, running[part] += load(sparse.alpha + k) * weights);
      }
    }
    total = 0;
    UNROLLED for (int part = 0; part < PARTS; ++part) {
      const Vector ends = running_sums(running[part]) + total;
      store(prior - GROUP + part * WIDTH, running[part] = pick<1, WIDTH - 1>(every(total), ends, Lanes{}));
      total = ends[WIDTH - 1];
    }
    for (Size row = 0; row < topics; row += GROUP) {
      UNROLLED for (int part = 0; part < PARTS; ++part) {
        store(prior + row + part * WIDTH, load(prior + row + part * WIDTH) + running[part]);
      }
    }
  }

  // For each draw, the topic at which the prior's running sum passes its target.
  // The draws halve their ranges in step, so that the processor overlaps their waits.
  INLINE void search(const Real* targets, Index* found, Size count) const {
    for (Size i = 0; i < count; ++i) {
      Size column = -1;
      UNROLLED for (int part = 0; part < PARTS; ++part) {
        column += __builtin_popcount(at_most(load(prior - GROUP + part * WIDTH), every(targets[i])));
      }
      found[i] = Index(std::clamp<Size>(column, 0, std::min<Size>(topics, GROUP) - 1));
    }
    for (Index rows = padded(topics) / GROUP; rows > 1; rows -= rows / 2) {
      const Index step = rows / 2 * GROUP;
      for (Size i = 0; i < count; ++i) found[i] += -Index(prior[found[i] + step - GROUP] <= targets[i]) & step;
    }
    for (Size i = 0; i < count; ++i) found[i] -= GROUP * (found[i] >= topics);  // rounding may reach the padding
  }
};

// A draw's running sums at each topic of its document: of the document's part `before` that topic,
// and of the whole weights `after` it.
struct Running {
  Real *before, *after;
  Real total, without;  // `without` is φ at the old topic, with the token left out

  INLINE void sum(const SparsePass& sparse, const Word& word, const Visit& visit) {
    const Index *topic = &sparse.docs.topic[visit.doc.slot], *count = &sparse.docs.count[visit.doc.slot];
    const Real with = std::exchange(word.phi[visit.old], without);
    word.lost[visit.old] = without + sparse.alpha[visit.old] * (with - without);
    Real sum = 0;
    for (Size at = 0; at < visit.doc.topics; ++at) {
      const Index k = topic[at];
      before[at] = sum;
      sum += count[at] * word.phi[k] - word.lost[k];
      after[at] = sum + word.prior[k];
    }
    total = (before[visit.doc.topics] = sum) + word.total;
    word.lost[visit.old] = 0, word.phi[visit.old] = with;
  }

  // How many of the document's topics lie wholly before the target.
  INLINE Size passed(Size topics, Real target) const {
    Size count = 0, at = 0;
    for (; at + WIDTH < topics; at += WIDTH) count += __builtin_popcount(at_most(load(after + at), every(target)));
    return count + __builtin_popcount(at_most(load(after + at), every(target)) & ((1u << (topics - at)) - 1));
  }
};

// A draw from all K weights, for a token that made up nearly the whole of its word's or document's.
inline Index draw_densely(const SparsePass& sparse, const Word& word, const Visit& visit, Real without) {
  Scratch scratch(Grid::length(word.topics));
  const Grid grid = Grid::at(scratch.data(), word.topics);
  for (Size slot = visit.doc.slot; slot < visit.doc.slot + visit.doc.topics; ++slot) {
    grid.own[sparse.docs.topic[slot]] = sparse.docs.count[slot] - (sparse.docs.topic[slot] == visit.old);
  }
  for (Size k = 0; k < word.topics; ++k) grid.own[k] += sparse.alpha[k];
  const Real with = std::exchange(word.phi[visit.old], without);
  sum_grid(grid, word.topics, PaddedRow{word.phi, word.phi});
  word.phi[visit.old] = with;
  return draw(grid, word.topics, visit.uniform);
}

// Each stage is a loop of its own, so that the processor overlaps the draws' waits.
INLINE void draw_some(const SparsePass& sparse, const Word& word, Size v, const Visit* visits, Size count, Running* running) {
  const Pass& pass = sparse.pass;
  for (Size i = 0; i < count; ++i) {
    const Visit& later = visits[i + VISITS_AHEAD];
    __builtin_prefetch(&sparse.docs.topic[later.doc.slot]);
    __builtin_prefetch(&sparse.docs.count[later.doc.slot]);
    __builtin_prefetch(&pass.topic[later.token], 1);
    const Index old = visits[i].old;
    running[i].without = (word.counts[old] - 1 + pass.prior(v, old)) * sparse.scale_without[old];
    running[i].sum(sparse, word, visits[i]);
  }
  Real targets[DRAWS_AT_ONCE];
  Index waiting[DRAWS_AT_ONCE], found[DRAWS_AT_ONCE];
  Size searches = 0;
  for (Size i = 0; i < count; ++i) {
    const Visit& visit = visits[i];
    if (__builtin_expect(running[i].total < LEAST_LEFT * (word.total + running[i].without), 0)) {
      pass.topic[visit.token] = draw_densely(sparse, word, visit, running[i].without);
      continue;
    }
    // The draw is the next of the document's topics, unless the prior's part reaches the target first.
    const Real target = visit.uniform * running[i].total;
    const Size passed = running[i].passed(visit.doc.topics, target);
    const Index next = pass.topic[visit.token] = sparse.docs.topic[visit.doc.slot + passed];
    targets[searches] = target - running[i].before[passed];
    waiting[searches] = visit.token;
    searches += (passed == visit.doc.topics) | (targets[searches] < word.prior[next - GROUP]);
  }
  word.search(targets, found, searches);
  for (Size i = 0; i < searches; ++i) pass.topic[waiting[i]] = found[i];
}

// The tokens lie all over the corpus. Short loops that only fetch have many fetches under way at once.
inline std::vector<Visit> visits_of(const SparsePass& shared, Size round, Size v, Size end) {
  const SparsePass sparse = shared;  // the compiler knows that no store changes a local copy
  Size count = 0;
  for (Size word = v; word < end; ++word) count += sparse.list.begin(word, round + 1) - sparse.list.begin(word, round);
  std::vector<Visit> visits(count + VISITS_AHEAD);
  for (Visit* visit = visits.data(); v < end; ++v) {
    for (Size at = sparse.list.begin(v, round), stop = sparse.list.begin(v, round + 1); at < stop; ++at) {
      visit++->token = sparse.list.token[at];
    }
  }
  for (Visit& visit : visits) visit.old = sparse.doc[visit.token];
  for (Visit& visit : visits) visit.doc = sparse.held[visit.old];
  for (Visit& visit : visits) visit.old = sparse.pass.before[visit.token];
  for (Visit& visit : visits) visit.uniform = sparse.pass.tokens.uniform[visit.token];
  return visits;
}

inline void resample_words(const SparsePass& shared, Size round, Size v, Size end) {
  const SparsePass sparse = shared;
  const Size topics = sparse.pass.topics, stride = padded(topics) + 3 * GROUP;
  Scratch scratch(Word::length(topics) + 2 * DRAWS_AT_ONCE * stride);
  Word word = Word::at(scratch.data(), topics);
  Running running[DRAWS_AT_ONCE];
  for (int i = 0; i < DRAWS_AT_ONCE; ++i) {
    Real* sums = scratch.data() + Word::length(topics) + 2 * i * stride;
    running[i] = {sums, sums + stride, 0, 0};
  }
  const std::vector<Visit> visits = visits_of(sparse, round, v, end);

  for (const Visit* visit = visits.data(); v < end; ++v) {
    const Visit* stop = visit + sparse.list.begin(v, round + 1) - sparse.list.begin(v, round);
    if (visit == stop) continue;
    Size slot = sparse.words.first[v];
    for (; slot < sparse.words.first[v + 1] && sparse.words.count[slot] > 0; ++slot) {
      word.counts[sparse.words.topic[slot]] = sparse.words.count[slot];
    }
    word.weigh(sparse, v);
    for (Size count; (count = std::min<Size>(stop - visit, DRAWS_AT_ONCE)) > 0; visit += count) {
      draw_some(sparse, word, v, visit, count, running);
    }
    while (slot-- > sparse.words.first[v]) word.counts[sparse.words.topic[slot]] = 0;
  }
}

// Count again each document in which a token of the round has moved, and that has a later round.
inline void recount_documents(const SparsePass& shared, Size round, Size doc, Size end) {
  const SparsePass sparse = shared;
  const Index *before = sparse.pass.before.data, *topic = sparse.pass.topic.data;
  Tally tally(sparse.pass.topics);
  for (; doc < end; ++doc) {
    const Size first = sparse.pass.tokens.first_of_doc[doc], stop = sparse.pass.tokens.first_of_doc[doc + 1];
    Index moved = 0;
    for (Size token = first + round; token < stop; token += ROUNDS) moved |= topic[token] ^ before[token];
    if (!moved || first + round + 1 >= stop) continue;
    for (Size token = first; token < stop; ++token) tally.add(topic[token]);
    sparse.held[doc].topics = tally.move_to(sparse.docs, doc);
  }
}

inline Slots<const Index> read_slots(Call& call, Size rows, Size topics) {
  const auto topic = call.input<Index>(ANY, 1), count = call.input<Index>(topic.rows, 1);
  require_indices(topic.data, topic.end(), topics);
  return {topic, count, call.offsets(rows, topic.rows)};
}

// Begin some documents with the topics and the counts from before the pass.
inline void copy_documents(const SparsePass& sparse, const Slots<const Index>& given, Size doc, Size end) {
  const Pass& pass = sparse.pass;
  const Size first = pass.tokens.first_of_doc[doc], last = pass.tokens.first_of_doc[end];
  check_tokens(pass, doc, end);
  std::copy(&pass.before[first], &pass.before[last], &pass.topic[first]);
  std::copy(&given.topic[given.first[doc]], &given.topic[given.first[end]], &sparse.docs.topic[given.first[doc]]);
  std::copy(&given.count[given.first[doc]], &given.count[given.first[end]], &sparse.docs.count[given.first[doc]]);
  for (; doc < end; ++doc) {
    const Index slot = given.first[doc], slots = Index(std::min<Size>(given.first[doc + 1] - slot, pass.topics));
    Index topics = 0;
    for (Size at = 0; at < slots; at += WIDTH) {
      topics += __builtin_popcount(at_most(every(1), first_lanes(load(&given.count[slot + at], given.count.end()), slots - at, 0)));
    }
    sparse.held[doc] = {slot, topics};
  }
}

inline void resample_sparse_rounds(Call& call) {
  const Pass pass = begin_pass(call);
  const Size tokens = pass.topic.rows;
  const auto doc = call.input<Index>(tokens, 1);
  const ByWord list = ByWord::read(call, tokens);
  const bool is_whole = list.words() == pass.beta.rows && pass.tokens.first_of_doc[pass.docs] == tokens;
  Call::require(pass.alpha_stride == 0 && is_whole, "an array has the wrong shape");
  const auto given = read_slots(call, pass.docs, pass.topics), words = read_slots(call, list.words(), pass.topics);
  // A draw may read one slot past its document's.
  const auto topic = call.output<Index>(given.topic.rows + 1), count = call.output<Index>(topic.rows);
  std::fill(&topic[given.first[pass.docs]], topic.end(), 0);
  list.check(0, list.words());
  require_indices(doc.data, doc.end(), pass.docs);

  std::vector<Held> held(pass.docs);
  std::vector<Real> alpha(pass.alpha.data, pass.alpha.end());
  alpha.resize(padded(pass.topics));
  const auto scale = scales(pass, 0), scale_without = scales(pass, 1);
  const SparsePass sparse{pass, doc, list, words, {topic, count, given.first}, held.data(), alpha.data(), scale.data(), scale_without.data()};
  for (Size round = 0; round < ROUNDS; ++round) {
    call.in_even_shares(pass.tokens.first_of_doc, 8 * tokens, [&](Size d, Size end) {
      round ? recount_documents(sparse, round - 1, d, end) : copy_documents(sparse, given, d, end);
    });
    call.in_even_shares(list.first, 32 * tokens, [&](Size v, Size end) { resample_words(sparse, round, v, end); }, ROUNDS);
  }
}
