#pragma once

#include <optional>

#include "tests/support/blas_call.hpp"
#include "tests/support/matrix.hpp"

namespace offblas::test {

inline const std::vector<std::string> kFactorisations{"getrf", "potrf", "geqrf"};
inline const std::vector<std::string> kSolverRoutines{"getrf", "getrs", "gesv",  "getri", "potrf",
                                                      "potrs", "posv",  "trtri", "geqrf"};

// One LAPACK call on guarded memory, with a random spelling, flags and leading dimensions. The
// triangle that it must not touch holds NaN.
class SolverTrial {
 public:
  // `n` counts the right sides in a routine that has any, and potrf and the inverses ignore it.
  SolverTrial(std::string routine, Precision precision, Index m, Index n, Random& random);

  // Random, and definite where the routine needs that. It may be changed before the call.
  Matrix& matrix() { return a_; }

  // Returns `info`. A routine that needs factors gets them first.
  Index call(const std::function<void()>& just_before = nullptr,
             const std::function<void()>& just_after = nullptr);

  // Expects a small residual, with everything else untouched.
  void verify();

  void check(const std::function<void()>& just_before = nullptr,
             const std::function<void()>& just_after = nullptr);

  Index pivot(Index column) const;

 private:
  bool is_cholesky() const { return routine_.starts_with("po"); }
  bool is_triangular() const { return is_cholesky() || routine_ == "trtri"; }
  bool stores(Index row, Index col) const;
  Index call_routine(const std::string& routine);
  Dense product_of_factors() const;
  void expect_near(const Dense& actual, const Dense& wanted, long double scale) const;

  std::string routine_;
  Precision precision_;
  Interface interface_;
  char uplo_, op_, diag_;
  bool solves_;
  Matrix a_, b_, tau_, work_;
  std::vector<Index> pivots_;
  std::optional<Dense> original_, right_sides_;
};

}  // namespace offblas::test
