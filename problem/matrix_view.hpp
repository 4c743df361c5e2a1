#pragma once

#include <cstddef>
#include <cstdlib>

#include "problem/shape.hpp"

namespace offblas {

// A matrix in the caller's memory. Layout and transposition change the strides, never the data.
struct MatrixView {
  std::byte* data = nullptr;
  Index rows = 0, cols = 0;
  Index row_stride = 0, col_stride = 0;  // In elements.
  Precision precision = Precision::f32;
  bool conjugated = false;
  Shape shape{};

  Index size() const { return rows * cols; }
  Index bytes() const { return size() * element_bytes(precision); }
  double stored_bytes() const {
    return static_cast<double>(bytes()) * (shape.is_general() ? 1 : 0.5);
  }
  Block whole() const { return {{0, rows}, {0, cols}}; }

  std::byte* at(Index row, Index col) const {
    return data + (row * row_stride + col * col_stride) * element_bytes(precision);
  }

  // Whether the address lies between the first element and the last, gaps included.
  bool spans(const std::byte* address) const {
    const auto [first, last] =
        std::minmax({at(0, 0), at(rows - 1, 0), at(0, cols - 1), at(rows - 1, cols - 1)});
    return first <= address && address <= last;
  }

  MatrixView transposed() const {
    MatrixView view = *this;
    std::swap(view.rows, view.cols);
    std::swap(view.row_stride, view.col_stride);
    view.shape = shape.transposed();
    return view;
  }

  MatrixView adjoint() const { return transposed().conjugate(); }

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
    view.shape = shape.from(part.rows.begin, part.cols.begin);
    return view;
  }

  MatrixView row_range(Range part) const { return block({part, {0, cols}}); }
  MatrixView col_range(Range part) const { return block({{0, rows}, part}); }

  MatrixView diagonal() const {
    return {data,
            std::min(rows, cols),
            1,
            row_stride + col_stride,
            row_stride + col_stride,
            precision,
            conjugated};
  }

  MatrixView as_general() const {
    MatrixView view = *this;
    view.shape = {};
    return view;
  }

  MatrixView as_triangle(Structure structure, bool lower) const {
    MatrixView view = *this;
    view.shape = {structure, lower};
    return view;
  }

  // For general matrices.
  MatrixView rows_reversed() const {
    MatrixView view = *this;
    view.data = at(rows - 1, 0);
    view.row_stride = -row_stride;
    return view;
  }

  // The same elements of a symmetric or Hermitian matrix, read from across the diagonal.
  MatrixView mirrored() const {
    MatrixView view = shape.structure == Structure::hermitian ? conjugate() : *this;
    view.data = at(shape.diagonal, -shape.diagonal);
    std::swap(view.row_stride, view.col_stride);
    view.shape.lower = !shape.lower;
    return view;
  }

  // A block that keeps clear of the diagonal is a general matrix.
  MatrixView simplified() const {
    const Index corner = shape.side(0, cols - 1);
    const Index opposite = shape.side(rows - 1, 0);
    if (std::min(corner, opposite) > 0) return as_general();
    if (std::max(corner, opposite) < 0 && shape.is_mirrored()) return mirrored().as_general();
    return *this;
  }

  // Whether walking down each column in turn follows the memory.
  bool lies_by_columns() const {
    if (rows == 1 || cols == 1) return cols == 1;
    return std::abs(row_stride) <= std::abs(col_stride);
  }

  MatrixView by_columns() const { return lies_by_columns() ? *this : transposed(); }

  // Whether both cover the same elements, in the same order in memory.
  bool is_same_memory(const MatrixView& other) const {
    MatrixView lines = by_columns();
    lines.conjugated = other.conjugated;
    return lines == other.by_columns();
  }

  bool operator==(const MatrixView&) const = default;
};

inline MatrixView col_major(Precision precision, const void* data, Index rows, Index cols,
                            Index ld) {
  // Inputs and outputs share the type; only a problem's `c` is ever written.
  return {static_cast<std::byte*>(const_cast<void*>(data)), rows, cols, 1, ld, precision};
}

}  // namespace offblas
