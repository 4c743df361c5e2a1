#pragma once

#include "tests/support/dense_algebra.hpp"

namespace offblas::test {

// Reference values by Jacobi's method in extended precision. Unlike a reduction to condensed form,
// it finds the small values of a graded matrix to high relative accuracy, however it is ordered.

// Of a Hermitian matrix, ascending.
std::vector<long double> jacobi_eigenvalues(Dense a);

// Of a x = w b x, where b is positive definite.
std::vector<long double> jacobi_eigenvalues(const Dense& a, const Dense& b);

struct JacobiSvd {
  // Of a matrix that is square or tall.
  explicit JacobiSvd(Dense a);

  // The least-squares solution with the `rank` largest values alone.
  Dense solve(const Dense& sides, Index rank) const;

  std::vector<long double> values;  // Descending.
  Dense u{0, 0}, v{0, 0};
};

}  // namespace offblas::test
