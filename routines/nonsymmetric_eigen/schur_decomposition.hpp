#pragma once

#include "routines/nonsymmetric_eigen/hessenberg_reduction.hpp"
#include "routines/nonsymmetric_eigen/qr_iteration.hpp"
#include "routines/nonsymmetric_eigen/quasi_triangle.hpp"
#include "routines/qr/ormqr.hpp"

namespace offblas {

// The host's routines that the stages of a nonsymmetric eigenproblem call.
#define OFFBLAS_HOST_SCHUR_ROUTINES \
  "fortran_gebal fortran_gehrd fortran_hseqr fortran_laqr2 fortran_lahqr ormqr"

// A column of workspace that serves all those routines at their best speed.
struct SchurWorkspace : ScratchMatrix {
  explicit SchurWorkspace(const MatrixView& matrix)
      : ScratchMatrix(matrix.precision, 64 * (matrix.rows + 65), 1) {}
};

// Computes A = Z * T * adjoint(Z), where T is a Schur form, in working copies. Its stages run as
// parts of the composed routine that it serves. It must live on the stack.
class SchurDecomposition {
 public:
  // Without `has_vectors`, Z stays zero, and only the diagonal blocks of T are computed.
  SchurDecomposition(const Parts& parts, const MatrixView& a, bool has_vectors)
      : t(a.as_general()), z(a.as_general()), parts_(parts), has_vectors_(has_vectors) {}

  // These two compute T and Z for a matrix that is triangular outside the rows and columns `block`,
  // and return whether the iteration has converged. The first takes the matrix from `t`, and the
  // second takes a Hessenberg matrix.
  bool compute(Range block) const;
  bool compute_from_hessenberg(const MatrixView& matrix, Range block) const;

  // The stages and the heavy parts of `compute`, for a price.
  static std::array<Work, 2> work(const MatrixView& a, bool has_vectors);
  static std::tuple<HessenbergReduction, QrIteration, Ormqr> heavy_parts(const MatrixView& a,
                                                                         bool has_vectors);
  static QrIteration priced_iteration(const MatrixView& a, bool has_vectors);

  // Only the Hessenberg part of `t` belongs to T.
  const ScratchMatrix t, z;

 private:
  bool iterate(const MatrixView& hessenberg, Range block, const MatrixView& workspace) const;
  void transform_borders(const MatrixView& matrix, Range block) const;

  const Parts& parts_;
  bool has_vectors_;
};

// The rows above a diagonal block of a matrix of this order, and the columns behind it.
inline std::array<Block, 2> borders_of(Range block, Index order) {
  return {Block{{0, block.begin}, block}, Block{block, {block.end, order}}};
}

// Writes ones to the diagonal of a working copy, except in a block that a part will fill. Touching
// that block's pages from this one thread would take longer than the part's download.
inline void set_ones_outside(Range block, const MatrixView& matrix) {
  for (const Range rows : {Range{0, block.begin}, Range{block.end, matrix.rows}})
    fill_matrix(matrix.diagonal().row_range(rows), [](Index, Index) { return 1.0; });
}

// The view of the elements of a square matrix that a Hessenberg matrix may have.
inline MatrixView hessenberg_part(MatrixView matrix) {
  matrix.shape = kHessenberg;
  return matrix;
}

}  // namespace offblas
