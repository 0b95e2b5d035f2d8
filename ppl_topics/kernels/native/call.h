// One call from XLA: its arrays, checked, and its threads.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <type_traits>

#include "xla/ffi/api/ffi.h"

namespace ffi = xla::ffi;
using Size = std::int64_t;
using Index = std::int32_t;

constexpr Size ANY = -1;
constexpr Size CHUNK_WORK = 1 << 17;  // a chunk of this many numbers is worth waking a thread for
constexpr Size SHARES_A_THREAD = 8;   // so that a thread that starts late holds the others up little

// A matrix by rows. A vector is one column.
template <typename T>
struct Table {
  T* data;
  Size rows, cols;

  T* row(Size index) const { return data + index * cols; }
  T* end() const { return row(rows); }
  T& operator[](Size index) const { return data[index]; }
};

// Rows are split into chunks by the shapes alone, so that no sum depends on the threads.
struct Chunks {
  Size rows, length, count;

  Chunks(Size rows, Size work)
      : rows(rows),
        length(std::max<Size>(rows / (work / CHUNK_WORK + 1), 1)),
        count((rows + length - 1) / length) {}
  Size first(Size chunk) const { return std::min(chunk * length, rows); }
};

class Call {
 public:
  Call(ffi::RemainingArgs inputs, ffi::RemainingRets outputs, ffi::ThreadPool pool)
      : inputs_(inputs), outputs_(outputs), pool_(pool) {}

  template <typename T>
  Table<const T> input(Size rows = ANY, Size cols = ANY) {
    auto buffer = inputs_.get<ffi::AnyBuffer>(next_input_++);
    require(buffer.has_value(), "an input is missing");
    return checked<const T>(*buffer, rows, cols);
  }

  template <typename T>
  Table<T> output(Size rows, Size cols = 1) {
    auto buffer = outputs_.get<ffi::AnyBuffer>(next_output_++);
    require(buffer.has_value(), "an output is missing");
    return checked<T>(**buffer, rows, cols);
  }

  static void require(bool holds, const char* otherwise) {
    if (!holds) throw std::invalid_argument(otherwise);
  }

  static void require_index(Size index, Size size) {
    if (__builtin_expect(index < 0 || index >= size, 0)) require(false, "an index is out of range");
  }

  // The offsets at which each row's entries begin.
  Table<const Index> offsets(Size rows, Size entries) {
    auto first = input<Index>(rows == ANY ? ANY : rows + 1, 1);
    require(first.rows > 0 && first[0] == 0 && first.end()[-1] <= entries && std::is_sorted(first.data, first.end()),
            "the offsets of the rows are out of order");
    return first;
  }

  // The caller takes chunks too, and waits only for those that another thread has begun.
  // So it cannot wait on a pool that is busy with other work.
  void in_parallel(Size count, const std::function<void(Size)>& task) {
    struct Queue {
      std::atomic<Size> taken{0}, done{0};
      std::atomic<bool> failed{false};
      std::exception_ptr error;
    };
    auto queue = std::make_shared<Queue>();
    auto work = [queue, count, task = &task] {
      for (Size chunk; (chunk = queue->taken++) < count; ++queue->done) {
        try {
          (*task)(chunk);
        } catch (...) {
          if (!queue->failed.exchange(true)) queue->error = std::current_exception();
        }
      }
    };
    Size threads = count > 1 ? std::min<Size>(pool_.num_threads(), count) : 1;
    for (Size helper = 1; helper < threads; ++helper) pool_.Schedule(decltype(work)(work));
    work();
    while (queue->done < count) std::this_thread::yield();
    if (queue->failed) std::rethrow_exception(queue->error);
  }

  // Runs of rows with about equal numbers of entries. They follow from the number of threads, so
  // this suits only a task in which no row's result depends on the others in its run.
  // A row may have several `parts`, each with an offset of its own.
  void in_even_shares(Table<const Index> offsets, Size work, const std::function<void(Size, Size)>& task, Size parts = 1) {
    const Size rows = offsets.rows - 1;
    const Size count = std::min(work / CHUNK_WORK + 1, SHARES_A_THREAD * std::max<Size>(pool_.num_threads(), 1));
    auto first = [&](Size share) {
      const Size entries = offsets[rows] * share / count;
      return share == count ? rows : std::lower_bound(offsets.data, offsets.end(), entries) - offsets.data;
    };
    in_parallel(count, [&](Size share) { task(first(share) / parts, first(share + 1) / parts); });
  }

 private:
  template <typename T>
  static Table<T> checked(ffi::AnyBuffer buffer, Size rows, Size cols) {
    using Plain = std::remove_const_t<T>;
    auto type = std::is_same_v<Plain, Index> ? ffi::S32 : sizeof(T) == 4 ? ffi::F32 : ffi::F64;
    auto shape = buffer.dimensions();
    require(buffer.element_type() == type && shape.size() <= 2, "an array has the wrong type");
    Table<T> table{static_cast<T*>(buffer.untyped_data()), shape.size() > 0 ? shape[0] : 1,
                   shape.size() > 1 ? shape[1] : 1};
    require((rows == ANY || rows == table.rows) && (cols == ANY || cols == table.cols) &&
                table.cols > 0,
            "an array has the wrong shape");
    return table;
  }

  ffi::RemainingArgs inputs_;
  ffi::RemainingRets outputs_;
  ffi::ThreadPool pool_;
  std::size_t next_input_ = 0, next_output_ = 0;
};
