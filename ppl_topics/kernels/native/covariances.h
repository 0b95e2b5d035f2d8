// The twin of covariances.py. Each lane of a vector holds a document of its own.

constexpr Size MOST_SUMS = 32;  // Each is K x K. They follow from the shapes, and not the threads.

// The lower triangle of a symmetric matrix in each lane.
struct Triangles {
  Real* values;

  INLINE Real* at(Size i, Size j) const { return values + (i * (i + 1) / 2 + j) * WIDTH; }
  INLINE Real* either(Size i, Size j) const { return i < j ? at(j, i) : at(i, j); }

  // The sweep operator on one pivot, which it gives. After all of them the matrix is minus its inverse.
  INLINE Vector eliminate(Size pivot, Size size, Real* column) const {
    const Vector value = load(at(pivot, pivot)), inverse = 1 / value;
    for (Size i = 0; i < size; ++i) store(column + i * WIDTH, load(either(i, pivot)));
    for (Size i = 0; i < size; ++i) {
      const Vector factor = load(column + i * WIDTH) * inverse;
      Real* row = at(i, 0);
      for (Size j = 0; j <= i * WIDTH; j += WIDTH) store(row + j, load(row + j) - factor * load(column + j));
    }
    for (Size i = 0; i < size; ++i) store(either(i, pivot), load(column + i * WIDTH) * inverse);
    store(at(pivot, pivot), -inverse);
    return value;
  }
};

inline void covariances(Call& call) {
  const auto precision = call.input<Real>();
  const Size size = precision.rows, cells = size * (size + 1) / 2;
  Call::require(precision.cols == size, "the precision is not square");
  const auto added = call.input<Real>(ANY, size);
  const Size docs = added.rows, groups = (docs + WIDTH - 1) / WIDTH, count = std::min(groups, MOST_SUMS);
  const auto slopes = call.input<Real>(docs, size), weights = call.input<Real>(docs, 1);
  const auto shared = call.input<Real>(size, 1);
  const auto variances = call.output<Real>(docs, size), steps = call.output<Real>(docs, size);
  const auto of_shared = call.output<Real>(docs, size), log_dets = call.output<Real>(docs);
  const auto total = call.output<Real>(size, size);

  std::vector<double> sums(count * cells);
  call.in_parallel(count, [&](Size chunk) {
    Scratch scratch((cells + 2 * size) * WIDTH);
    const Triangles matrix{scratch.data()};
    Real *column = matrix.at(size, 0), *slope = column + size * WIDTH;
    for (Size group = groups * chunk / count; group < groups * (chunk + 1) / count; ++group) {
      const Size first = group * WIDTH, lanes = std::min<Size>(WIDTH, docs - first);
      for (Size i = 0; i < size; ++i) {
        for (Size j = 0; j <= i; ++j) store(matrix.at(i, j), every(precision.row(i)[j]));
        store(slope + i * WIDTH, Vector{});
        for (Size lane = 0; lane < lanes; ++lane) {
          matrix.at(i, i)[lane] += added.row(first + lane)[i];
          slope[i * WIDTH + lane] = slopes.row(first + lane)[i];
        }
      }
      Vector log_det = {};
      for (Size pivot = 0; pivot < size; ++pivot) log_det += log(matrix.eliminate(pivot, size, column));

      const Vector weight = first_lanes(load(weights.data + first, weights.end()), lanes, 0);
      double* own = &sums[chunk * cells];
      for (Size i = 0; i < size; ++i) {
        Vector step = {}, other = {};
        for (Size j = 0; j < size; ++j) {
          const Vector entry = -load(matrix.either(i, j));
          step += entry * load(slope + j * WIDTH);
          other += entry * shared[j];
          if (j <= i) *own++ += sum(weight * entry);
        }
        for (Size lane = 0; lane < lanes; ++lane) {
          variances.row(first + lane)[i] = -matrix.at(i, i)[lane];
          steps.row(first + lane)[i] = step[lane];
          of_shared.row(first + lane)[i] = other[lane];
        }
      }
      for (Size lane = 0; lane < lanes; ++lane) log_dets[first + lane] = log_det[lane];
    }
  });
  for (Size i = 0, cell = 0; i < size; ++i) {
    for (Size j = 0; j <= i; ++j, ++cell) {
      double whole = 0;
      for (Size chunk = 0; chunk < count; ++chunk) whole += sums[chunk * cells + cell];
      total.row(i)[j] = total.row(j)[i] = Real(whole);
    }
  }
}
