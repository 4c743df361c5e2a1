#pragma once

#include "routines/nonsymmetric_eigen/quasi_triangle.hpp"

namespace offblas {

// The eigenvectors of a Schur form, by blocked back substitution. The vectors are laid out as
// LAPACK's are: in a real matrix, a conjugate pair has the real and the imaginary part of its first
// vector in two columns.

enum class VectorSide { right, left };

// Whether the elements of a Schur form are finite, and so far from overflow that the substitution
// is safe.
bool suits_substitution(const QuasiTriangle& t);

// Writes the eigenvectors to `vectors`, which must be column-major and hold zeros, and returns them
// as a triangle. Their lengths are arbitrary, but cannot make a product with a basis overflow.
MatrixView schur_eigenvectors(const Parts& parts, const QuasiTriangle& t, VectorSide side,
                              const MatrixView& vectors);

// The product basis = basis * vectors, which takes a triangle of eigenvectors of the Schur form to
// those of the original matrix.
inline Problem back_transformation(const MatrixView& basis, const MatrixView& vectors) {
  return in_place(Operation::triangular_multiply, 1, vectors.transposed(), basis.transposed());
}

// The stage and the heaviest part of computing the eigenvectors of some `sides`, for a price.
Work eigenvector_work(Precision precision, Index order, Index sides);
Problem priced_back_transformation(Precision precision, Index order);

// One eigenvector within a column-major matrix: a column, or the two columns of a conjugate pair.
template <class Element>
struct Eigenvector {
  Eigenvector(const MatrixView& vectors, Range cols)
      : first(column_of<Element>(vectors, cols.begin)),
        second(cols.size() == 2 ? column_of<Element>(vectors, cols.begin + 1) : nullptr) {}

  Scalar operator[](Index row) const {
    return second == nullptr ? Scalar(first[row])
                             : Scalar(std::real(first[row]), std::real(second[row]));
  }
  void set(Index row, Scalar value) const {
    first[row] = narrow_to<Element>(value);
    if (second != nullptr) second[row] = narrow_to<Element>(value.imag());
  }
  void scale(Range rows, double factor) const {
    for (Index row = rows.begin; row < rows.end; ++row) set(row, factor * (*this)[row]);
  }

  // The largest sum of the sizes of a component's real and imaginary parts.
  double largest(Range rows) const {
    double size = 0;
    for (Index row = rows.begin; row < rows.end; ++row)
      size = std::max(size, size_of((*this)[row]));
    return size;
  }

  Element *first, *second;
};

// Calls `visit` with each Eigenvector of `vectors`, on several threads.
template <class Element>
void for_each_eigenvector(const HostBlas& host, const QuasiTriangle& t, const MatrixView& vectors,
                          const auto& visit) {
  for_each_column_in_parallel(host, vectors, [&](Index col) {
    if (!t.continues_block(col)) visit(Eigenvector<Element>(vectors, t.block_at(col)));
  });
}

}  // namespace offblas
