#pragma once

#include "tests/support/matrix.hpp"

namespace offblas::test {

inline const std::array<std::string, 4> kEigenDrivers{"syev", "syevd", "syevx", "syevr"};

// The name in one precision, such as zheevd.
std::string eigen_name(const std::string& driver, Precision precision);

// One call of a driver on guarded memory, with the least workspaces and a random triangle, beside
// the same on OpenBLAS. The other triangle holds NaN.
class EigenTrial {
 public:
  using Hook = std::function<void()>;

  struct Answer {
    Index info = 0, lwork = 0;
    std::vector<long double> values{};
    Dense vectors{0, 0};
    // The largest for any vector, in roundings of the matrix's norm, and of 1.
    long double residual = 0, orthogonality = 0;
  };

  EigenTrial(std::string driver, Precision precision, Index n, Random& random, char jobz = 'V');

  Answer call(void* library, const Hook& just_before = nullptr,
              const Hook& just_after = nullptr) const;

  // Expects OpenBLAS's `info` and values, and vectors whose errors are within four times its own.
  Answer check(const Hook& just_before = nullptr, const Hook& just_after = nullptr) const;

  Dense matrix;  // Random, unless the test sets it. Its lower triangle counts.
  char uplo, range = 'A';
  Index il = 1, iu;
  double vl = 0, vu = 1;
  Index lwork_change = 0;

 private:
  Dense rounded() const;
  void measure(Answer& answer) const;

  std::string driver_;
  Precision precision_;
  char jobz_;
};

}  // namespace offblas::test
