#pragma once

#include <cstddef>

#include "problem/shape.hpp"

namespace offblas {

// The operations that a view of host memory (MatrixView) and a view of device memory (DeviceMatrix)
// have in common. Each returns another view of the same memory, and moves no data. `View` is the
// derived type, which holds the sizes, strides, precision, conjugation and shape, and defines
// `block`.
template <class View>
struct ViewOperations {
  View transposed() const {
    View view = self();
    std::swap(view.rows, view.cols);
    std::swap(view.row_stride, view.col_stride);
    view.shape = view.shape.transposed();
    return view;
  }

  View conjugate() const {
    View view = self();
    view.conjugated = is_complex(view.precision) && !view.conjugated;
    return view;
  }

  View adjoint() const { return transposed().conjugate(); }

  View row_range(Range part) const { return self().block({part, {0, self().cols}}); }
  View col_range(Range part) const { return self().block({{0, self().rows}, part}); }

  // The main diagonal, as a column vector.
  View diagonal() const {
    View view = as_general().block({{0, std::min(self().rows, self().cols)}, {0, 1}});
    view.row_stride = view.col_stride = self().row_stride + self().col_stride;
    return view;
  }

  // The view of the same memory as a general matrix, in which every element counts as stored.
  View as_general() const { return as_triangle(Structure::general, /*lower=*/false); }

  // The view of the same memory as a matrix that stores only its lower or upper triangle.
  View as_triangle(Structure structure, bool lower) const {
    View view = self();
    view.shape = {structure, lower};
    return view;
  }

  // Lets the derived type default its own comparison.
  bool operator==(const ViewOperations&) const = default;

 private:
  const View& self() const { return static_cast<const View&>(*this); }
};

// A strided view of a matrix in host memory, usually the caller's. It does not own the elements.
// Row-major layout, transposition and conjugation change only these fields, never the data.
struct MatrixView : ViewOperations<MatrixView> {
  std::byte* data = nullptr;  // The address of element (0, 0).
  Index rows = 0, cols = 0;
  // The distance in elements from one row to the next, and from one column to the next. A
  // column-major matrix has 1 and its leading dimension. A stride may be negative.
  Index row_stride = 0, col_stride = 0;
  Precision precision = Precision::f32;
  bool conjugated = false;  // Whether the view's elements are the conjugates of those in memory.
  Shape shape{};            // Which elements are stored: all, or one triangle.

  Index size() const { return rows * cols; }
  Index bytes() const { return size() * element_bytes(precision); }
  // The approximate size of the stored elements in bytes: a triangle counts as half of the matrix.
  double stored_bytes() const {
    return static_cast<double>(bytes()) * (shape.is_general() ? 1 : 0.5);
  }
  Block whole() const { return {{0, rows}, {0, cols}}; }

  std::byte* at(Index row, Index col) const {
    return data + (row * row_stride + col * col_stride) * element_bytes(precision);
  }

  // The addresses from the matrix's lowest byte in memory to just beyond its highest.
  Range addresses() const {
    const auto [first, last] =
        std::minmax({at(0, 0), at(rows - 1, 0), at(0, cols - 1), at(rows - 1, cols - 1)});
    return {reinterpret_cast<Index>(first),
            reinterpret_cast<Index>(last) + element_bytes(precision)};
  }

  // Whether the address lies between the lowest and the highest element of the matrix in memory.
  // The gaps between columns or rows count as inside.
  bool spans(const std::byte* address) const {
    const auto [begin, end] = addresses();
    return begin <= reinterpret_cast<Index>(address) && reinterpret_cast<Index>(address) < end;
  }

  // The view of a submatrix. Its shape remembers where the diagonal of the whole matrix runs.
  MatrixView block(const Block& part) const {
    MatrixView view = *this;
    view.data = at(part.rows.begin, part.cols.begin);
    view.rows = part.rows.size();
    view.cols = part.cols.size();
    view.shape = shape.from(part.rows.begin, part.cols.begin);
    return view;
  }

  // The view with its rows in reverse order. Valid only for a general matrix, since the shape is
  // not adjusted.
  MatrixView rows_reversed() const {
    MatrixView view = *this;
    view.data = at(rows - 1, 0);
    view.row_stride = -row_stride;
    return view;
  }

  // For a block of a symmetric or Hermitian matrix: a view with the same values that reads each
  // from its mirror position across the diagonal. It gives access to the half that is not stored.
  MatrixView mirrored() const {
    MatrixView view = shape.structure == Structure::hermitian ? conjugate() : *this;
    view.data = at(shape.diagonal, -shape.diagonal);
    std::swap(view.row_stride, view.col_stride);
    view.shape.lower = !shape.lower;
    return view;
  }

  // Returns an equivalent general view if this block lies wholly on one side of the diagonal, and
  // its values are in memory (directly, or mirrored by symmetry). Otherwise returns the view as it
  // is.
  MatrixView simplified() const {
    const Index top_right = shape.side(0, cols - 1);
    const Index bottom_left = shape.side(rows - 1, 0);
    if (std::min(top_right, bottom_left) > 0) return as_general();
    if (std::max(top_right, bottom_left) < 0 && shape.is_mirrored()) return mirrored().as_general();
    return *this;
  }

  // Whether the matrix is column-major in effect: the elements of a column are closer together in
  // memory than those of a row. A single column counts as column-major, and a single row does not.
  bool lies_by_columns() const {
    if (rows == 1 || cols == 1) return cols == 1;
    return std::abs(row_stride) <= std::abs(col_stride);
  }

  // The view itself if it is column-major, and else its transpose. Loops that run down the columns
  // of the result follow the order of memory.
  MatrixView by_columns() const { return lies_by_columns() ? *this : transposed(); }

  // Whether two views cover the same elements in the same order in memory, as A and its transpose
  // do.
  bool is_same_memory(const MatrixView& other) const {
    MatrixView lines = by_columns();
    lines.conjugated = other.conjugated;
    return lines == other.by_columns();
  }

  bool operator==(const MatrixView&) const = default;
};

// The view of a column-major matrix with leading dimension `ld`. Inputs and outputs share the type
// MatrixView, so const is cast away here; an input is never written through its view.
inline MatrixView col_major(Precision precision, const void* data, Index rows, Index cols,
                            Index ld) {
  auto* first = static_cast<std::byte*>(const_cast<void*>(data));
  return {{}, first, rows, cols, /*row_stride=*/1, /*col_stride=*/ld, precision};
}

}  // namespace offblas
