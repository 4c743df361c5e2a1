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

// Whether the conversion and then `solves` substitutions on the host are quicker than the host's
// sytrs. The conversion takes one thread about as long as four calls of that, but is shared among
// threads.
inline bool repays_conversion(const HostBlas& host, const MatrixView& a, Index solves) {
  return a.rows >= 512 && solves * threads_for_passes(host) >= 12;
}

}  // namespace offblas
