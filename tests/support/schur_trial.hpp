#pragma once

#include "tests/support/dense_algebra.hpp"
#include "tests/support/lapack_call.hpp"

namespace offblas::test {

// The routines of the nonsymmetric eigenproblem. A trial of gehrd calls orghr too.
inline constexpr std::array kSchurRoutines{"geev",  "geevx", "gees",   "geesx", "gehrd",
                                           "hseqr", "trevc", "trevc3", "trsyl", "trsyl3"};

// What one call has returned.
struct SchurAnswer {
  // Residuals and losses of orthogonality, in roundings.
  std::vector<long double> errors{};
  // Outputs that do not depend on the order of the eigenvalues, such as `info` and `ilo`.
  std::vector<long double> facts{};
  std::vector<Exact> eigenvalues{};
  Dense vectors{0, 0};  // The right eigenvectors, with a conjugate pair as two complex columns.
};

// One call of such a routine on guarded memory, with random flags. A routine that takes a Schur
// form gets the one that OpenBLAS makes of `matrix`. Every call expects LAPACK's form of the
// results.
class SchurTrial {
 public:
  SchurTrial(std::string routine, Precision precision, Index order, Random& random);

  SchurAnswer call(void* library, const Hook& just_before = nullptr) const;

  // Expects OpenBLAS's facts, and at most four times its errors.
  SchurAnswer check(const Hook& just_before = nullptr) const;

  Dense matrix;
  Dense second;  // Sylvester's equation has the Schur form of this matrix as its B.
  Spelling spelling{};
  char balancing, sense;

 private:
  struct Context;
  SchurAnswer eigenproblem(Context& with) const;
  SchurAnswer schur_form(Context& with) const;
  SchurAnswer hessenberg_form(Context& with) const;
  SchurAnswer iteration(Context& with) const;
  SchurAnswer triangular_vectors(Context& with) const;
  SchurAnswer sylvester(Context& with) const;

  std::string routine_;
  Precision precision_;
  std::array<bool, 3> choices_;  // Each routine has its own use for these.
};

// Matrices on which the QR iteration converges slowly, splits early or meets extreme scales.
std::map<std::string, Dense> hard_nonsymmetric_matrices(Index order, Precision precision,
                                                        Random& random);

}  // namespace offblas::test
