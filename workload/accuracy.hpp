#pragma once

#include "problem/problem.hpp"

namespace offblas {

// For plain column-major products.

// Scales each element of both operands by its own power of two, from 2^-range to 2^range.
void spread_exponents(const Problem& problem, int range);

// In unit roundoffs, relative to the sum of the magnitudes of an element's terms.
struct RoundingError {
  double typical = 0, largest = 0;  // The first is the root mean square.
};

// Of a few hundred elements of the result, against sums in long double.
RoundingError rounding_error(const Problem& solved);

}  // namespace offblas
