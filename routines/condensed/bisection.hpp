#pragma once

#include "routines/condensed/condensed.hpp"

namespace offblas {

// Divide and conquer gets singular values right to a rounding of the largest. This gives the small
// ones all their digits, as LAPACK's QR iteration does. They descend.
void refine_small_values(Stream& stream, const Condensed& bidiagonal, std::vector<double>& values);

}  // namespace offblas
