#pragma once

#include <optional>

#include "tests/support/eigen_trial.hpp"

namespace offblas::test {

// One call of gesdd, gesvd or gelsd on guarded memory, beside the same on OpenBLAS.
class SvdTrial {
 public:
  // gesdd has one job, gesvd two, and gelsd none.
  SvdTrial(std::string jobs, Precision precision, Index m, Index n, Random& random);

  // The vectors are the right ones, or gelsd's solution.
  SpectralAnswer call(void* library, const Hook& just_before = nullptr,
                      const Hook& just_after = nullptr) const;
  SpectralAnswer check(const Hook& just_before = nullptr, const Hook& just_after = nullptr) const;

  // The smallest workspace of which the library does not complain.
  Index least_lwork(void* library);

  Dense matrix, sides;  // Random, unless the test sets them.
  double rcond = -1;
  Index lwork;
  bool wants_info_only = false;
  Spelling spelling{};
  mutable std::int32_t rank = 0;  // From the last call.

 private:
  std::string driver() const {
    return jobs_.empty() ? "gelsd" : jobs_.size() == 1 ? "gesdd" : "gesvd";
  }
  void measure(SpectralAnswer& answer, const Dense& a, const std::optional<Dense>& u,
               const std::optional<Dense>& v) const;
  void measure_solution(SpectralAnswer& answer, const Dense& a, const Dense& b) const;

  std::string jobs_;
  Precision precision_;
};

}  // namespace offblas::test
