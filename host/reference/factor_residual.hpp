#pragma once

#include <vector>

#include "problem/factorisation.hpp"

namespace offblas {

// Judges a whole factorisation by one product with a vector, in extended precision and without a
// BLAS.
class FactorResidual {
 public:
  // Before the matrix is overwritten.
  FactorResidual(const Factors& original, std::uint32_t seed);

  // The norm of what the factors get wrong, in roundings of the product's. NaN for invalid pivots.
  double of(const Factors& factorised) const;

 private:
  using Vector = std::vector<std::complex<long double>>;

  Vector probe_, product_;
};

}  // namespace offblas
