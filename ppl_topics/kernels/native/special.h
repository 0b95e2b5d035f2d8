// log, exp, log Γ, ψ and ψ′ of a vector. The last three follow special.py, and take positive numbers.

constexpr bool SINGLE = sizeof(Real) == 4;
constexpr int FRACTION_BITS = std::numeric_limits<Real>::digits - 1;
constexpr Real LOG_2 = 0.6931471805599453, INFINITE = std::numeric_limits<Real>::infinity();
constexpr double BERNOULLI[] = {1. / 6, -1. / 30, 1. / 42, -1. / 30, 5. / 66, -691. / 2730, 7. / 6};
constexpr int STIRLING_TERMS = SINGLE ? 4 : 7, STIRLING_FROM = SINGLE ? 4 : 12;

// x = 2^e m with m near one, and log m = 2 artanh((m − 1) / (m + 1)).
INLINE Vector log(Vector x) {
  Vector positive = x > 0 ? x : every(1);
  Mask exponent = (Mask(positive) - Mask(every(0.7071067811865476))) >> FRACTION_BITS;
  Vector m = Vector(Mask(positive) - exponent * (Whole(1) << FRACTION_BITS));
  Vector ratio = (m - 1) / (m + 1), square = ratio * ratio, series = {};
  UNROLLED for (int n = SINGLE ? 4 : 10; n >= 0; --n) series = series * square + Real(2. / (2 * n + 1));
  Vector result = ratio * series + __builtin_convertvector(exponent, Vector) * LOG_2;
  return x > 0 ? result + (x - x) : x - INFINITE;  // NaN and infinity stay visible
}

// For x ≤ 0: x = n log 2 + r, and Taylor's series for exp r.
INLINE Vector exp(Vector x) {
  constexpr int BIAS = std::numeric_limits<Real>::max_exponent - 1;
  constexpr Real ROUNDER = Real(3) * (Whole(1) << (FRACTION_BITS - 1)), LEAST = (1 - BIAS) * LOG_2;
  constexpr Real LOG_2_HIGH = 0.693359375, LOG_2_LOW = -2.1219444005469058e-4;
  Vector rounded = (x > LEAST ? x : every(LEAST)) * (1 / LOG_2) + ROUNDER, n = rounded - ROUNDER;
  Vector r = x - n * LOG_2_HIGH - n * LOG_2_LOW, series = every(1);
  UNROLLED for (int k = SINGLE ? 7 : 13; k > 0; --k) series = series * (r * Real(1. / k)) + 1;
  Mask power = (Mask(rounded) - Mask(every(ROUNDER)) + BIAS) << FRACTION_BITS;
  return x < LEAST ? Vector{} : series * Vector(power);
}

// An argument y that suits Stirling's series, the product x (x + 1) ... (y − 1), and its slope.
struct SteppedUp {
  Vector y, product, slope;
};

INLINE SteppedUp step_up(Vector x) {
  Vector product = x, slope = every(1);
  UNROLLED for (int step = 1; step < STIRLING_FROM; ++step) {
    slope = slope * (x + Real(step)) + product;
    product *= x + Real(step);
  }
  Mask small = x < Real(STIRLING_FROM);
  return {small ? x + Real(STIRLING_FROM) : x, small ? product : every(1), small ? slope : Vector{}};
}

INLINE Vector digamma(Vector x) {
  SteppedUp up = step_up(x);
  Vector shared = 1 / (up.y * up.product), inverse = shared * up.product;
  Vector square = inverse * inverse, series = {};
  UNROLLED for (int n = STIRLING_TERMS; n > 0; --n) {
    series = (series + Real(BERNOULLI[n - 1] / (2 * n))) * square;
  }
  return log(up.y) - Real(0.5) * inverse - series - up.slope * (shared * up.y);
}

INLINE Vector log_gamma(Vector x) {
  constexpr Real HALF_LOG_2_PI = 0.9189385332046727;
  SteppedUp up = step_up(x);
  Vector inverse = 1 / up.y, square = inverse * inverse, series = {};
  UNROLLED for (int n = STIRLING_TERMS; n > 0; --n) {
    series = series * square + Real(BERNOULLI[n - 1] / (2 * n * (2 * n - 1)));
  }
  return (up.y - Real(0.5)) * log(up.y) - up.y + HALF_LOG_2_PI + series * inverse - log(up.product);
}

INLINE Vector trigamma(Vector x) {
  Vector y = step_up(x).y, inverse = 1 / y, square = inverse * inverse, series = {}, passed = {};
  UNROLLED for (int n = STIRLING_TERMS; n > 0; --n) series = (series + Real(BERNOULLI[n - 1])) * square;
  UNROLLED for (int step = 0; step < STIRLING_FROM; ++step) passed += 1 / ((x + Real(step)) * (x + Real(step)));
  return (1 + Real(0.5) * inverse + series) * inverse + (y > x ? passed : Vector{});
}
