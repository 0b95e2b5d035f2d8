// The twin of `count_gains` in dirichlet.py, for a dense or a sparse table.
// The prior has one row, one column, or the shape of the table. Most counts are zero.

struct Cell {
  Index row, column;
  Size prior;
};

// Counts above zero wait here, so that the special functions work on full vectors.
struct Batch {
  static constexpr Size FULL = 256, SPAN = 64;  // a span of cells is read between two looks at the size
  Cell cells[FULL + SPAN];
  Real values[FULL + SPAN] = {};
  Size size = 0;
};

// Bit i is set if the count at `from + i` is above zero, for at most a span of them.
INLINE std::uint64_t above_zero(const Index* from, Size length, const Index* end) {
  std::uint64_t bits = 0;
  for (Size part = 0; part < std::min(Batch::SPAN, length); part += WIDTH) {
    bits |= std::uint64_t(at_most(every(1), load(from + part, end))) << part;
  }
  return length < Batch::SPAN ? bits & ((std::uint64_t(1) << length) - 1) : bits;
}

// Each kind of table numbers its cells row by row, and can say where one of them lies.
struct DenseCells {
  Table<const Index> count;

  explicit DenseCells(Call& call) : count(call.input<Index>()) {}
  Size rows() const { return count.rows; }
  Size first(Size row) const { return row * count.cols; }
  void check(Size columns) const { Call::require(columns == count.cols, "an array has the wrong shape"); }
  INLINE void locate(Size cell, Size& row, Size& column) const {
    while (cell >= first(row + 1)) ++row;
    column = cell - first(row);
  }
};

struct SparseCells {
  Table<const Index> count, topic, row, firsts;

  explicit SparseCells(Call& call)
      : count(call.input<Index>(ANY, 1)),
        topic(call.input<Index>(count.rows, 1)),
        row(call.input<Index>(count.rows, 1)),
        firsts(call.offsets(ANY, count.rows)) {}
  Size rows() const { return firsts.rows - 1; }
  Size first(Size of_row) const { return firsts[of_row]; }
  void check(Size columns) const {
    require_indices(topic.data, topic.end(), columns);
    require_indices(row.data, row.end(), rows());
  }
  INLINE void locate(Size cell, Size& its_row, Size& column) const { its_row = row[cell], column = topic[cell]; }
};

struct Gains {
  Table<const Real> prior;
  const Real* at_prior;
  Real* by_row;
  double* by_column;
};

template <bool OF_DIGAMMA, typename Cells>
void add_gains(const Cells& given, const Gains& shared, Size row, Size end) {
  const Cells table = given;  // the compiler knows that no store changes a local copy
  const Gains gains = shared;
  const Size down = gains.prior.rows == 1 ? 0 : gains.prior.cols, across = gains.prior.cols > 1;
  const Size stop = table.first(end);
  std::fill(gains.by_row + row, gains.by_row + end, 0);
  Batch batch;
  for (Size at = table.first(row), column; at < stop; at += Batch::SPAN) {
    for (auto bits = above_zero(&table.count[at], stop - at, table.count.end()); bits; bits &= bits - 1) {
      const Size cell = at + __builtin_ctzll(bits);
      table.locate(cell, row, column);
      const Size own = row * down + column * across;
      batch.cells[batch.size] = {Index(row), Index(column), own};
      batch.values[batch.size++] = table.count[cell] + gains.prior[own];
    }
    if (batch.size < Batch::FULL && at + Batch::SPAN < stop) continue;
    apply<OF_DIGAMMA>(batch.values, batch.values + batch.size, batch.values);
    for (Size i = 0; i < batch.size; ++i) {
      const Real gain = batch.values[i] - gains.at_prior[batch.cells[i].prior];
      gains.by_row[batch.cells[i].row] += gain;
      gains.by_column[batch.cells[i].column] += gain;
    }
    batch.size = 0;
  }
}

template <bool OF_DIGAMMA, typename Cells>
void count_gains(Call& call) {
  const Cells table(call);
  const auto prior = call.input<Real>();
  const auto by_row = call.output<Real>(table.rows()), by_column = call.output<Real>(ANY);
  const Size size = by_column.rows;
  table.check(size);
  Call::require((prior.rows == 1 || prior.rows == table.rows()) && (prior.cols == 1 || prior.cols == size),
                "the prior has the wrong shape");
  const auto at_prior = applied<OF_DIGAMMA>(prior.data, prior.end());
  const Chunks chunks(table.rows(), 4 * table.first(table.rows()));
  std::vector<double> parts(chunks.count * size);
  call.in_parallel(chunks.count, [&](Size chunk) {
    const Gains gains{prior, at_prior.get(), by_row.data, &parts[chunk * size]};
    add_gains<OF_DIGAMMA>(table, gains, chunks.first(chunk), chunks.first(chunk + 1));
  });
  for (Size column = 0; column < size; ++column) {
    double total = 0;
    for (Size chunk = 0; chunk < chunks.count; ++chunk) total += parts[chunk * size + column];
    by_column[column] = Real(total);
  }
}
