#pragma once

#include <vector>

#include "problem/factorisation.hpp"

namespace offblas {

// Checks an LU, Cholesky, indefinite or QR factorisation of a column-major matrix A in O(n^2)
// operations. It compares A * x with the product of the factors and x, for a vector x of random
// signs. It computes in long double and calls no BLAS, so it is independent of the code under test.
class FactorResidual {
 public:
  // Computes A * x. Construct the object before the factorisation overwrites A.
  FactorResidual(const Factors& original, std::uint32_t seed);

  // Returns norm(factors * x - A * x) / norm(A * x), in units of the precision's unit roundoff.
  // Returns NaN if a pivot is out of range.
  double of(const Factors& factorised) const;

 private:
  using Vector = std::vector<std::complex<long double>>;

  Vector signs_, product_;  // The random vector x, and A * x.
};

}  // namespace offblas
