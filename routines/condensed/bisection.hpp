#pragma once

#include "routines/condensed/condensed.hpp"

namespace offblas {

// How far bisection is to take the values.
struct Refinement {
  // The reduction of a dense matrix leaves errors of some dozens of roundings in each value, which
  // is all that divide and conquer leaves in those near the norm. That of a banded one may be
  // exact. Only then does bisection take all values, and take them to the last digit.
  bool is_to_last_digit = false;

  double tolerance = 0;  // An absolute error at which it may stop sooner.
};

// Divide and conquer promises values only to a rounding of the largest. This function gives them
// the digits that the condensed matrix determines, as LAPACK's bisection does. Eigenvalues ascend,
// and singular values descend.
void refine_values(Stream& stream, const Condensed& matrix, const Refinement& refinement,
                   std::vector<double>& values);

}  // namespace offblas
