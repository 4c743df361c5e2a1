#pragma once

#include <span>

#include "offload/verify/future.hpp"
#include "offload/verify/host_product.hpp"
#include "offload/verify/verdict.hpp"

namespace offblas {

// How far the two sides of a check equation may differ. offload/verify/error_bounds.hpp derives the
// threshold of each measure.
struct Tolerance {
  enum class Measure {
    // Each row's error is compared with the sizes of that row's own terms, as in the backward error
    // of a triangular solve.
    componentwise,
    // The 2-norm of all rows' errors is compared with the 2-norm of all their terms, since
    // Householder reflections spread the errors of large rows over all rows. If the left side has
    // fewer rows, it is padded with zeros.
    normwise,
    // Each row's error is compared with `norm`. For a matrix that was decomposed with unitary
    // factors, as in an eigenvalue problem or an SVD.
    unitary_residual,
    // Tests V' * (V * x) = x for the final eigenvectors or singular vectors V.
    orthogonality,
    // Tests V' * (V * x) = x, with a tighter threshold, for the vectors V that the merges of divide
    // and conquer produce.
    merged_orthogonality,
  };

  Measure measure = Measure::componentwise;

  // The 2-norm of the decomposed matrix. Only `unitary_residual` uses it.
  double norm = 1;

  // The largest dimension of any matrix in the equation. It need only be set if it exceeds the
  // equation's number of rows.
  Index order = 0;

  // Set this if many terms of the sums are alike, as in a matrix of low rank. Their rounding errors
  // may then all have one sign and add up instead of cancelling, so the threshold is wider.
  bool errors_add_up = false;

  // For `unitary_residual` after an iteration: the rounding errors that the iteration has added,
  // counted in summations over a whole row.
  double further_passes = 0;
};

// An identity that a correct LAPACK result satisfies to within rounding, such as L * (U * x) = A *
// x. Each side is a chain of matrices applied to the same random probe vectors x, so it depends on
// every element of those matrices.
struct Equation {
  Future left, right;

  // The right side as the host computed it from the caller's memory during the upload, if it did.
  // These values then replace those in `right`, which supplies only the sizes of the terms.
  std::shared_ptr<HostProduct> right_on_host{};

  Tolerance tolerance{};

  // An optional row permutation, as from pivoting: row i of the left side is compared with row
  // `row_sources[i]` of the right side.
  std::vector<Index> row_sources{};
};

// Waits for the equations' sides to be downloaded, and compares them in order. Returns the verdict
// on the first equation that fails, since the later ones then prove nothing. `largest_input`, the
// largest absolute value in the call's inputs, bounds the error that underflow can cause.
Verdict judge(std::span<const Equation> equations, double largest_input);

// Returns the last column of a probe product (a matrix times random vectors), in which the device
// records the size of the terms in each row's sum. For one matrix times fresh probe vectors, the
// sizes are about the 2-norms of the matrix's rows.
std::vector<double> sizes_of_terms(const MatrixView& product);

// The largest of the values that `sizes_of_terms` returns: about the largest 2-norm of a row of the
// probed matrix.
inline double largest_terms(const MatrixView& product) {
  return magnitudes_of(product.col_range({command::kProbeVectors, command::kProbeColumns})).largest;
}

// The Frobenius norm of a probe product (a matrix times random vectors), without its last column,
// which holds the sizes of the terms.
long double norm_of_vectors(const MatrixView& product);

}  // namespace offblas
