#pragma once

#include "offload/device_blas/composition/composed_routine.hpp"
#include "offload/verify/rounding.hpp"

namespace offblas {

// A Schur form in host memory. A complex one is upper triangular. A real one is quasi-triangular:
// each conjugate pair of eigenvalues has a 2 x 2 block on the diagonal, with equal diagonal
// elements. Nothing is read below the blocks.
struct QuasiTriangle {
  Index order() const { return matrix.rows; }

  // Whether `row` is the second row of a 2 x 2 block.
  bool continues_block(Index row) const {
    return row > 0 && row < order() && !is_complex(matrix.precision) &&
           element_at(matrix, row, row - 1) != 0.0;
  }
  Range block_at(Index row) const {
    return {continues_block(row) ? row - 1 : row, continues_block(row + 1) ? row + 2 : row + 1};
  }

  // The first place at or behind `row` at which the matrix can be divided without cutting a block.
  Index boundary_from(Index row) const { return continues_block(row) ? row + 1 : row; }

  // Divides a range of whole blocks into parts of about this size, without cutting a block.
  std::vector<Range> divide(Range whole, Index size) const;

  // The eigenvalue of a row. The first row of a 2 x 2 block has the positive imaginary part.
  Scalar eigenvalue(Index row) const;

  // The elements that belong to the Schur form, as a view with a shape.
  MatrixView stored() const;

  // Whether no two 2 x 2 blocks overlap, which a caller's matrix need not satisfy.
  bool has_separate_blocks() const;

  MatrixView matrix;
};

// The caller's arrays for eigenvalues: `w` of a complex routine, or `wr` and `wi` of a real one.
struct EigenvalueArrays {
  Scalar at(Precision precision, Index index) const;
  void set(Precision precision, Index index, Scalar value) const;
  void store(const QuasiTriangle& t) const;

  In values;
  In imaginary_parts = nullptr;
};

// The view of a general matrix with both its rows and its columns in reverse order.
inline MatrixView reversed(const MatrixView& matrix) {
  return matrix.as_general().rows_reversed().transposed().rows_reversed().transposed();
}

// Copies the reversed adjoint of a Schur form, which is a Schur form again. That turns a forward
// substitution with the adjoint into a back substitution. `to` must be column-major.
void copy_reversed_adjoint(const HostBlas& host, const QuasiTriangle& from, const MatrixView& to);

// Copies the elements that `from` stores into a general matrix, and writes zeros below them.
void copy_with_zeros(const HostBlas& host, const MatrixView& from, const MatrixView& to);

// The address of a column of a column-major matrix.
template <class Element>
Element* column_of(const MatrixView& matrix, Index col) {
  return reinterpret_cast<Element*>(matrix.data) + col * matrix.col_stride;
}

// The product of two numbers. The library's complex product also handles infinities, which keeps a
// loop from being vectorised.
template <class Element>
Element plain_product(Element left, Element right) {
  if constexpr (std::is_floating_point_v<Element>) {
    return left * right;
  } else {
    return {left.real() * right.real() - left.imag() * right.imag(),
            left.real() * right.imag() + left.imag() * right.real()};
  }
}

// Subtracts factor * from[row] from to[row] in the given rows.
template <class Element>
void subtract_multiple(Element factor, const Element* from, Range rows, Element* to) {
  for (Index row = rows.begin; row < rows.end; ++row) to[row] -= plain_product(factor, from[row]);
}

// Back substitution with the diagonal block `rows` of a column-major Schur form, in one or two
// columns `cols` of `x`. For each 1 x 1 or 2 x 2 block from the last to the first, `solve` must
// replace that block's rows of x by the solution.
template <class Element>
void substitute_upwards(const QuasiTriangle& t, Range rows, const MatrixView& x, Range cols,
                        const auto& solve) {
  for (Index end = rows.end; end > rows.begin;) {
    const Range block{t.continues_block(end - 1) ? end - 2 : end - 1, end};
    solve(block);
    end = block.begin;
    for (Index col = cols.begin; col < cols.end; ++col) {
      auto* const column = column_of<Element>(x, col);
      for (Index row = block.begin; row < block.end; ++row)
        subtract_multiple(column[row], column_of<Element>(t.matrix, row), {rows.begin, end},
                          column);
    }
  }
}

// A linear system of up to kLargest unknowns, as the blocks of a Schur form give rise to.
template <class Value, int kLargest>
struct SmallSystem {
  // Replaces `x` by the solution, by Gaussian elimination with complete pivoting. A pivot that is
  // smaller than `least_pivot` is replaced by that. Returns whether that has happened.
  bool solve(double least_pivot) {
    std::array<Index, kLargest> swapped{};
    bool is_perturbed = false;
    for (Index k = 0; k < order; ++k) {
      Index pivot_row = k, pivot_col = k;
      double largest = 0;
      for (Index row = k; row < order; ++row) {
        for (Index col = k; col < order; ++col) {
          if (const double size = size_of(a[row][col]); std::isgreater(size, largest))
            largest = size, pivot_row = row, pivot_col = col;
        }
      }
      std::swap(a[k], a[pivot_row]);
      std::swap(x[k], x[pivot_row]);
      for (auto& row : a) std::swap(row[k], row[pivot_col]);
      swapped[k] = pivot_col;
      if (largest < least_pivot) a[k][k] = least_pivot, is_perturbed = true;
      for (Index row = k + 1; row < order; ++row) {
        const Value factor = a[row][k] / a[k][k];
        for (Index col = k + 1; col < order; ++col) a[row][col] -= factor * a[k][col];
        x[row] -= factor * x[k];
      }
    }
    for (Index k = order - 1; k >= 0; --k) {
      for (Index col = k + 1; col < order; ++col) x[k] -= a[k][col] * x[col];
      x[k] /= a[k][k];
    }
    for (Index k = order - 1; k >= 0; --k) std::swap(x[k], x[swapped[k]]);
    return is_perturbed;
  }

  Index order;
  std::array<std::array<Value, kLargest>, kLargest> a{};
  std::array<Value, kLargest> x{};  // The right-hand side, and then the solution.
};

}  // namespace offblas
