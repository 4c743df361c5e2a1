#pragma once

#include "tests/support/blas_call.hpp"
#include "tests/support/matrix.hpp"

namespace offblas::test {

struct GemmShape {
  Precision precision = Precision::f64;
  Index m = 1, n = 1, k = 1;
  Interface interface {};
  char op_a = 'N', op_b = 'N';
  Scalar alpha = 1, beta = 0;
  std::array<Index, 3> gaps{};
};

// Any spelling, transposition, scalars and leading dimensions.
GemmShape random_gemm(Precision precision, Index m, Index n, Index k, Random& random);

// One GEMM call on random matrices, which a test may alter before it runs.
struct GemmTrial {
  GemmTrial(const GemmShape& gemm, Random& random);

  Reference reference() const;
  void call(void* library = offblas_library()) const;

  // Calls, and expects the reference's result and no access outside the operands.
  void check(void* library = offblas_library());

  GemmShape shape;
  Matrix a, b, c;
};

// Checks `count` random calls with sizes up to `largest`.
void check_random_gemms(Precision precision, int count, Index largest, unsigned seed);

inline void one_gemm() { check_random_gemms(Precision::f64, 1, 60, 1); }

}  // namespace offblas::test
