#pragma once

#include "routines/condensed/condensed.hpp"

namespace offblas {

// How accurately bisection is to refine the eigenvalues or singular values of a condensed matrix.
struct Refinement {
  // Whether to refine every value to full precision. That pays only for a banded matrix, whose
  // reduction to condensed form may be exact. Reducing a dense matrix leaves errors of some dozens
  // of roundings in each value, and divide and conquer is already that accurate for the values near
  // the norm. So if this flag is false, only the small values are refined.
  bool is_to_last_digit = false;

  // An absolute error at which the search for a value may stop early.
  double tolerance = 0;
};

// Refines `values` in place by bisection on the host. Divide and conquer guarantees only an error
// of about one rounding of the largest value, so small values may have few correct digits. This
// function gives them the digits that `matrix` determines, as LAPACK's bisection does. On return
// eigenvalues are in ascending order, and singular values in descending order.
void refine_values(Stream& stream, const Condensed& matrix, const Refinement& refinement,
                   std::vector<double>& values);

// Computes some eigenvalues of a tridiagonal matrix to the last digit, by bisection alone.
// `positions` counts all eigenvalues in ascending order, from zero.
std::vector<double> bisect_eigenvalues(Stream& stream, const Condensed& matrix,
                                       std::span<const Index> positions);

}  // namespace offblas
