#pragma once

#include "problem/problem.hpp"

namespace offblas {

// The rounding errors of GEMM. Both functions take a column-major product C = A * B, without
// transposes or scaling.

// Scales each element of A and B by its own random power of two, from 2^-range to 2^range.
void spread_exponents(const Problem& problem, int range);

// The errors of the elements of C, in unit roundoffs of the matching elements of |A| * |B|.
struct RoundingError {
  double typical = 0;  // The root mean square.
  double largest = 0;
};

// Compares a sample of the elements of C with the same sums taken in long double.
RoundingError rounding_error(const Problem& solved);

}  // namespace offblas
