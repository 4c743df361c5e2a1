#pragma once

#include <span>

#include "offload/verify/future.hpp"
#include "offload/verify/host_product.hpp"
#include "offload/verify/verdict.hpp"

namespace offblas {

// How far the two sides of an equation may differ. offload/verify/error_bounds.hpp derives the
// threshold of each measure.
struct Tolerance {
  enum class Measure {
    // Each row against the sizes of its own terms, as in the backward error of a substitution.
    componentwise,
    // All rows together against the norm of their terms, since reflections spread the errors of
    // large rows over all. The left side may be shorter, and then goes on with zeros.
    normwise,
    // Each row against `norm`, for a matrix that equals a product of unitary factors.
    unitary_residual,
    // V' * (V * x) = x, for finished vectors and for those that divide and conquer has merged.
    orthogonality,
    merged_orthogonality,
  };

  Measure measure = Measure::componentwise;
  double norm = 1;  // The matrix's 2-norm. Only for `unitary_residual`.
  Index order = 0;  // The longest side of any factor, if that exceeds the equation's rows.

  // The data is such that many terms are alike, as in a matrix of low rank. Their rounding errors
  // may then all have one sign, and add up instead of cancelling.
  bool errors_add_up = false;
};

// What must hold of a right result, to rounding. Each side is a product of matrices with the same
// random probes, so it has passed through every element of those matrices.
struct Equation {
  Future left, right;

  // If the copy threads have computed the right side from the caller's memory, their values count,
  // and the device's give only the sizes of the terms.
  std::shared_ptr<HostProduct> right_on_host{};

  Tolerance tolerance{};

  // If these are given, row i on the left stands for row `row_sources[i]` on the right.
  std::vector<Index> row_sources{};
};

// The verdict on the first equation that does not hold, since the later ones then prove nothing.
// The largest element of the call's inputs bounds what underflow can lose.
Verdict judge(std::span<const Equation> equations, double largest_input);

// The sizes of the terms in each row of a probe product. For a matrix times probes, those are about
// the 2-norms of its rows.
std::vector<double> sizes_of_terms(const MatrixView& product);

inline double largest_terms(const MatrixView& product) {
  return magnitudes_of(product.col_range({command::kProbeVectors, command::kProbeColumns})).largest;
}

// The 2-norm of the vectors of a probe product, taken together.
long double norm_of_vectors(const MatrixView& product);

}  // namespace offblas
