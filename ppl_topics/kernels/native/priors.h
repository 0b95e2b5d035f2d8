// The twin of Newton's method in priors.py. Rows are padded with ones, which no sum counts.

struct Newton {
  Size size;
  Real copies, low, high, max_steps, largest_fall, shortest_step;
  Real *a, *b, *mean_log, *g, *direction;

  INLINE Vector used(Vector values, Size at) const { return first_lanes(values, size - at, 0); }

  Vector total(const Real* values) const {
    Total sum;
    for (Size at = 0; at < size; at += WIDTH) add(sum, used(load(values + at), at));
    return every(copies * Real(value_of(sum)));
  }

  void set_gradient(const Real* x) const {
    const Vector of_total = digamma(total(x));
    for (Size at = 0; at < size; at += WIDTH) store(g + at, of_total - digamma(load(x + at)) + load(mean_log + at));
  }

  void set_direction() const {
    set_gradient(a);
    Total above, below;
    for (Size at = 0; at < size; at += WIDTH) {
      const Vector x = load(a + at), slope = load(g + at);
      const Vector room = slope < 0 ? x - low : high - x;
      const Vector inverse_h = used(room > 0 ? -1 / trigamma(x) : Vector{}, at);
      add(above, slope * inverse_h);
      add(below, inverse_h);
      store(direction + at, inverse_h);
    }
    const Real c = Real(value_of(above) / (1 / (copies * trigamma(total(a))[0]) + value_of(below)));
    for (Size at = 0; at < size; at += WIDTH) store(direction + at, (c - load(g + at)) * load(direction + at));
  }

  // Whether the objective at b is at least that at a.
  bool gains() const {
    set_gradient(b);
    Total entries, climb;
    for (Size at = 0; at < size; at += WIDTH) {
      const Vector from = load(a + at), to = load(b + at);
      add(entries, used(log_gamma(from) - log_gamma(to) + (to - from) * load(mean_log + at), at));
      add(climb, used((to - from) * load(g + at), at));
    }
    return (log_gamma(total(b)) - log_gamma(total(a)))[0] + copies * value_of(entries) >= 0 || value_of(climb) >= 0;
  }

  // One shortened step from a. It gives the largest relative change.
  Real improve() const {
    set_direction();
    Real fall = 0, most = 0, change = 0;
    for (Size i = 0; i < size; ++i) {
      fall = std::max(fall, -direction[i] / a[i]);
      most = std::max(most, std::abs(direction[i]) / a[i]);
    }
    const Real longest = 1 / std::max<Real>(fall / largest_fall, 1);
    const bool nearly_there = most < std::cbrt(std::numeric_limits<Real>::epsilon());
    for (Real length = longest; length > shortest_step * longest; length /= 2) {
      for (Size i = 0; i < size; ++i) b[i] = std::min(std::max(a[i] + length * direction[i], low), high);
      if (!nearly_there && !gains()) continue;
      for (Size i = 0; i < size; ++i) change = std::max(change, std::abs(b[i] - a[i]) / a[i]);
      std::copy_n(b, size, a);
      break;
    }
    return change;
  }
};

inline void newton(Call& call) {
  const auto prior = call.input<Real>(ANY, 1);
  const Size size = prior.rows, stride = padded(size);
  const auto mean_log = call.input<Real>(size, 1), limits = call.input<Real>(6, 1);
  const auto solution = call.output<Real>(size);
  std::vector<Real> scratch(5 * stride, 1);
  const Table<Real> rows{scratch.data(), 5, stride};
  const Newton search{size,      limits[0],   limits[1],   limits[2],   limits[3],   limits[4],
                      limits[5], rows.row(0), rows.row(1), rows.row(2), rows.row(3), rows.row(4)};
  std::copy_n(mean_log.data, size, search.mean_log);
  for (Size i = 0; i < size; ++i) search.a[i] = std::min(std::max(prior[i], search.low), search.high);
  const Real tolerance = std::sqrt(std::numeric_limits<Real>::epsilon());
  for (int step = 0; step < search.max_steps && search.improve() > tolerance;) ++step;
  std::copy_n(search.a, size, solution.data);
}
