#pragma once

#include "tests/support/dense_algebra.hpp"
#include "tests/support/lapack_call.hpp"

namespace offblas::test {

inline const std::array<std::string, 7> kEigenDrivers{"syev", "syevd", "syevx", "syevr",
                                                      "sygv", "sygvd", "sygvx"};

// What a driver has given, and how good that is.
struct SpectralAnswer {
  Index info = 0;
  long double lwork = 0;
  std::vector<long double> values{};
  Dense vectors{0, 0};
  Dense left_vectors{0, 0};  // Of an SVD.
  // The largest for any vector, in roundings of the matrix's norm, and of 1.
  long double residual = 0, orthogonality = 0;

  long double norm_with(const Dense& matrix) const;

  // Expects the host's `info` and values, and vectors whose errors are within four times its own.
  void expect_as_good_as(const SpectralAnswer& hosts, const Dense& matrix,
                         Precision precision) const;
};

// One call of a driver on guarded memory, with the least workspaces and a random triangle, beside
// the same on OpenBLAS. The other triangle holds NaN.
class EigenTrial {
 public:
  EigenTrial(std::string driver, Precision precision, Index n, Random& random, char jobz = 'V');

  SpectralAnswer call(void* library, const Hook& just_before = nullptr,
                      const Hook& just_after = nullptr) const;
  SpectralAnswer check(const Hook& just_before = nullptr, const Hook& just_after = nullptr) const;

  Dense matrix, definite;  // Random, unless the test sets them. Their lower triangles count.
  Index itype;
  char uplo, range = 'A';
  Index il = 1, iu;
  double vl = 0, vu = 1, abstol = 0;
  Index lwork_change = 0;
  Spelling spelling{};

 private:
  bool is_generalised() const { return driver_.starts_with("sygv"); }
  void measure(SpectralAnswer& answer, const Dense& a, const Dense& b) const;

  std::string driver_;
  Precision precision_;
  char jobz_;
};

}  // namespace offblas::test
