#pragma once

#include "routines/condensed/condensed.hpp"

namespace offblas {

// Divide and conquer promises values only to a rounding of the largest. This function gives the
// small ones all the digits that the condensed matrix determines, as LAPACK's bisection does, but
// stops at an absolute error of `tolerance`. Eigenvalues ascend, and singular values descend.
void refine_small_values(Stream& stream, const Condensed& matrix, double tolerance,
                         std::vector<double>& values);

}  // namespace offblas
