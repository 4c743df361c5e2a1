#pragma once

#include "offload/device_blas/composition/composed_routine.hpp"
#include "routines/indefinite/block_diagonal.hpp"

namespace offblas {

// The factors of sytrf, converted so that level 3 routines can use them. In LAPACK's storage each
// column of L has its own order of rows, which is why its sytrs and sytri work column by column.
// Like a ScratchMatrix, an object must live on the stack.
class IndefiniteFactors {
 public:
  // `a` is the caller's triangle, and `pivots` what BlockDiagonal::of has read from it. Throws
  // std::bad_alloc.
  IndefiniteFactors(const HostBlas& host, const MatrixView& a, BlockDiagonal pivots);

  MatrixView l() const { return storage_.as_triangle(Structure::unit_triangular, /*lower=*/true); }
  // The transpose of a view, conjugated if the matrix is Hermitian.
  template <class Matrix>
  Matrix transposed(const Matrix& view) const {
    return d.is_hermitian ? view.adjoint() : view.transposed();
  }

  // For one column: to = P * from, and to = P' * from.
  void permute(const MatrixView& from, const MatrixView& to, Index col) const;
  void permute_back(const MatrixView& from, const MatrixView& to, Index col) const;

  const BlockDiagonal d;
  const std::vector<Index> sources = d.sources();

 private:
  const ScratchMatrix storage_;
};

// Whether the conversion and then a blocked solve for `sides` right-hand sides are quicker on the
// host than its own sytrs. For a few sides that holds only if the matrix is too large for the
// caches, and many threads share the conversion.
inline bool repays_conversion(const HostBlas& host, const MatrixView& a, Index sides) {
  return (a.rows >= 512 && sides >= 48) || (a.rows >= 4096 && threads_for_passes(host) >= 8);
}

}  // namespace offblas
