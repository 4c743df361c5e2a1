#pragma once

#include "tests/support/dense_algebra.hpp"
#include "tests/support/lapack_call.hpp"

namespace offblas::test {

// The routines for indefinite systems, pivoted and blocked QR, and condition numbers, by the names
// that lapack_name takes.
std::vector<std::string> pivoting_routines(Precision precision);

// All that one call has returned.
struct PivotingAnswer {
  Index info = 0;
  std::vector<std::int32_t> pivots{};
  std::int32_t rank = 0;
  // The first matrix, and then whichever others the routine writes.
  std::vector<Dense> matrices{};
};

// One call of such a routine on guarded memory, with random flags and the least workspace, beside
// the same call on OpenBLAS. A routine that takes factors gets those that OpenBLAS makes of
// `matrix`.
class PivotingTrial {
 public:
  // A QR's matrix is m x n. Any other has the order m, and `n` counts the right-hand sides.
  PivotingTrial(std::string routine, Precision precision, Index m, Index n, Random& random);

  PivotingAnswer call(void* library, const Hook& just_before = nullptr) const;

  // Expects OpenBLAS's `info`, pivots and rank, and its numbers within `roundings` of the largest.
  PivotingAnswer check(const Hook& just_before = nullptr) const;

  // Unless the test sets it, the matrix is so well conditioned, and its pivots are so clear, that
  // the two calls can differ in rounding alone. Of a square, the lower triangle counts.
  Dense matrix;
  Dense sides;
  std::vector<std::int32_t> fixed_columns;
  char uplo, norm;
  double rcond;
  long double roundings;
  Spelling spelling{};

 private:
  Dense stored_matrix() const;
  PivotingAnswer call_for_square(void* library, Spelling own, const Hook& just_before) const;
  PivotingAnswer call_for_qr(void* library, Spelling own, const Hook& just_before) const;

  std::string routine_;
  Precision precision_;
  char diag_, side_, trans_;
  Index block_;
};

}  // namespace offblas::test
