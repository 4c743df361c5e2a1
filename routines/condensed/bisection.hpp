#pragma once

#include "routines/condensed/condensed.hpp"

namespace offblas {

// How far bisection is to take the values.
struct Refinement {
  double tolerance = 0;  // It stops at this absolute error, or else at the last digit.

  // Values near the norm are within a few dozen roundings of themselves without it, which is less
  // than the error of reducing a dense matrix.
  bool includes_large_values = false;
};

// Divide and conquer promises values only to a rounding of the largest. This function gives them
// the digits that the condensed matrix determines, as LAPACK's bisection does. Eigenvalues ascend,
// and singular values descend.
void refine_values(Stream& stream, const Condensed& matrix, const Refinement& refinement,
                   std::vector<double>& values);

}  // namespace offblas
