#pragma once

#include <vector>

#include "problem/matrix_view.hpp"

namespace offblas {

// Random operands, and the products with a vector by which results are checked without a BLAS.

using Vector = std::vector<Scalar>;

// From -0.5 to 0.5, and a function of its argument alone, so that threads can share the work.
double uniform(std::uint64_t counter);

// For a dense matrix.
void randomize(const MatrixView& matrix, std::uint64_t seed);

Vector times(const MatrixView& matrix, const Vector& vector);

}  // namespace offblas
