// Arithmetic on one register of Real. Like every kernel, it is compiled once for each BYTES and Real.

using Whole = std::conditional_t<sizeof(Real) == 4, std::int32_t, std::int64_t>;
constexpr int WIDTH = BYTES / sizeof(Real);
constexpr int GROUP = 16;  // rows of scratch tables are padded to this, whatever the width
typedef Real Vector __attribute__((vector_size(BYTES)));
typedef Whole Mask __attribute__((vector_size(BYTES)));
typedef Index Counts __attribute__((vector_size(WIDTH * sizeof(Index))));
using Lanes = std::make_integer_sequence<int, WIDTH>;

INLINE Size padded(Size length) { return (length + GROUP - 1) / GROUP * GROUP; }
INLINE Vector every(Real value) { return value - Vector{}; }

template <int... LANE>
INLINE Vector lane_numbers(std::integer_sequence<int, LANE...>) {
  return Vector{LANE...};
}
INLINE Vector lane_numbers() { return lane_numbers(Lanes{}); }

INLINE Vector load(const Real* from) {
  Vector values;
  std::memcpy(&values, from, sizeof values);
  return values;
}
INLINE void store(Real* to, Vector values) { std::memcpy(to, &values, sizeof values); }

// The next three functions may run on into the next row, but never past `end`.
INLINE Vector load(const Real* from, const Real* end) {
  if (__builtin_expect(end - from >= WIDTH, 1)) return load(from);
  Real values[WIDTH] = {};
  std::copy(from, end, values);
  return load(values);
}
INLINE Vector load(const Index* from, const Index* end) {
  Counts counts;
  Index last[WIDTH];
  if (__builtin_expect(end - from < WIDTH, 0)) {
    std::fill(std::copy(from, end, last), last + WIDTH, 0);
    from = last;
  }
  std::memcpy(&counts, from, sizeof counts);
  return __builtin_convertvector(counts, Vector);
}
INLINE void store(Real* to, const Real* end, Vector values) {
  if (__builtin_expect(end - to >= WIDTH, 1)) return store(to, values);
  Real all[WIDTH];
  store(all, values);
  std::copy(all, all + (end - to), to);
}

INLINE Vector first_lanes(Vector values, Size count, Real others) {
  return count >= WIDTH ? values : lane_numbers() < Real(count) ? values : every(others);
}

// Set one entry of a padded row by storing its whole vector, so that the next load need not wait.
INLINE void set_lane(Real* row, Index k, Real value) {
  Real* vector = row + (k & -WIDTH);
  store(vector, lane_numbers() == Real(k & (WIDTH - 1)) ? every(value) : load(vector));
}

// Lane i of the result is lane SCALE i + SHIFT of `first` followed by `second`.
template <int SCALE, int SHIFT, int... LANE>
INLINE Vector pick(Vector first, Vector second, std::integer_sequence<int, LANE...>) {
#ifdef __clang__
  return __builtin_shufflevector(first, second, (SCALE * LANE + SHIFT)...);
#else
  return __builtin_shuffle(first, second, Mask{(SCALE * LANE + SHIFT)...});
#endif
}

// The sums of neighbouring lanes: those of `first`, and then those of `second`.
INLINE Vector pair_sums(Vector first, Vector second) {
  return pick<2, 0>(first, second, Lanes{}) + pick<2, 1>(first, second, Lanes{});
}

template <int STEP = WIDTH / 2>
INLINE Real sum(Vector values) {
  if constexpr (STEP == 0) return values[0];
  else return sum<STEP / 2>(values + pick<1, STEP>(values, values, Lanes{}));
}

// A sum of a long row. It moves to double now and then, so that its error does not grow.
struct Total {
  Vector recent = {};
  double earlier = 0;
  int terms = 0;
};
INLINE double value_of(const Total& total) { return total.earlier + sum(total.recent); }
INLINE void add(Total& total, Vector values) {
  total.recent += values;
  if (++total.terms == 32) total = {Vector{}, value_of(total), 0};
}

INLINE void add_precisely(double* sums, Vector values) {
  Real terms[WIDTH];
  store(terms, values);
  for (int lane = 0; lane < WIDTH; ++lane) sums[lane] += terms[lane];
}

INLINE Vector larger(Vector first, Vector second) { return first < second ? second : first; }

template <int STEP = WIDTH / 2>
INLINE Real largest(Vector values) {
  if constexpr (STEP == 0) return values[0];
  else return largest<STEP / 2>(larger(values, pick<1, STEP>(values, values, Lanes{})));
}

template <int STEP = 1>
INLINE Vector running_sums(Vector values) {
  if constexpr (STEP == WIDTH) return values;
  else return running_sums<2 * STEP>(values + pick<1, WIDTH - STEP>(Vector{}, values, Lanes{}));
}

// Bit i is set where lane i of `first` is at most that of `second`.
INLINE unsigned at_most(Vector first, Vector second) {
#if BYTES == 64
  if constexpr (sizeof(Real) == 4) return _mm512_cmp_ps_mask(__m512(first), __m512(second), _CMP_LE_OQ);
  else return _mm512_cmp_pd_mask(__m512d(first), __m512d(second), _CMP_LE_OQ);
#elif BYTES == 32
  if constexpr (sizeof(Real) == 4) return _mm256_movemask_ps(__m256(first <= second));
  else return _mm256_movemask_pd(__m256d(first <= second));
#else
  unsigned bits = 0;
  for (int lane = 0; lane < WIDTH; ++lane) bits |= unsigned(first[lane] <= second[lane]) << lane;
  return bits;
#endif
}

INLINE void prefetch(const void* row, Size bytes) {
  for (Size at = 0; at < bytes; at += 64) __builtin_prefetch(static_cast<const char*>(row) + at);
}

// All at once, which spares the loops that follow a test of each.
inline void require_indices(const Index* from, const Index* to, Size size) {
  typedef std::uint32_t Many __attribute__((vector_size(BYTES)));
  constexpr int COUNT = BYTES / sizeof(Index);
  Many most = {}, next;
  const bool any = to - from >= COUNT;
  for (; to - from >= COUNT; from += COUNT) {
    std::memcpy(&next, from, sizeof next);
    most = most < next ? next : most;
  }
  for (int lane = 0; any && lane < COUNT; ++lane) Call::require_index(most[lane], size);
  for (; from < to; ++from) Call::require_index(*from, size);
}

// Zeros that begin a cache line, so that no vector of them straddles two.
class Scratch {
 public:
  explicit Scratch(Size length) : values_(length + GROUP) {}
  Real* data() { return values_.data() + -reinterpret_cast<std::uintptr_t>(values_.data()) % 64 / sizeof(Real); }

 private:
  std::vector<Real> values_;
};
