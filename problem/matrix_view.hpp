#pragma once

#include <cstddef>
#include <cstdlib>

#include "problem/precision.hpp"

namespace offblas {

struct Range {
  Index begin = 0;
  Index end = 0;

  Index size() const { return end - begin; }
  bool operator==(const Range&) const = default;
};

struct Block {
  Range rows, cols;

  Index size() const { return rows.size() * cols.size(); }
  Block transposed() const { return {cols, rows}; }
};

// A matrix in the caller's memory. Layout and transposition change the strides, never the data.
struct MatrixView {
  std::byte* data = nullptr;
  Index rows = 0, cols = 0;
  Index row_stride = 0, col_stride = 0;  // In elements.
  Precision precision = Precision::f32;
  bool conjugated = false;

  Index size() const { return rows * cols; }
  Index bytes() const { return size() * element_bytes(precision); }
  Block whole() const { return {{0, rows}, {0, cols}}; }

  std::byte* at(Index row, Index col) const {
    return data + (row * row_stride + col * col_stride) * element_bytes(precision);
  }

  MatrixView transposed() const {
    MatrixView view = *this;
    std::swap(view.rows, view.cols);
    std::swap(view.row_stride, view.col_stride);
    return view;
  }

  MatrixView conjugate() const {
    MatrixView view = *this;
    view.conjugated = is_complex(precision) && !conjugated;
    return view;
  }

  MatrixView block(const Block& part) const {
    MatrixView view = *this;
    view.data = at(part.rows.begin, part.cols.begin);
    view.rows = part.rows.size();
    view.cols = part.cols.size();
    return view;
  }

  // Whether walking down each column in turn follows the memory.
  bool lies_by_columns() const {
    if (rows == 1 || cols == 1) return cols == 1;
    return std::abs(row_stride) <= std::abs(col_stride);
  }

  MatrixView by_columns() const { return lies_by_columns() ? *this : transposed(); }

  bool operator==(const MatrixView&) const = default;
};

inline MatrixView col_major(Precision precision, const void* data, Index rows, Index cols,
                            Index ld) {
  // Inputs and outputs share the type; only a problem's `c` is ever written.
  return {static_cast<std::byte*>(const_cast<void*>(data)), rows, cols, 1, ld, precision};
}

}  // namespace offblas
