#include "routines/triangular/trtri.hpp"

#include <gtest/gtest.h>

#include "tests/support/per_precision.hpp"
#include "tests/support/solver_trial.hpp"

namespace offblas::test {
namespace {

struct WithoutCheck : Trtri {
  Sealed run(Stream&) const;
  void write(Commit&, const Sealed&) const;
};
struct WithoutRecovery : Trtri {
  void finish() = delete;
};
static_assert(LapackAlgorithm<Trtri> && !LapackAlgorithm<WithoutCheck> &&
              !LapackAlgorithm<WithoutRecovery>);

TEST_EACH_PRECISION(TriangularInverse);

TEST_P(TriangularInverse, IsRightForEachTriangleAndDiagonal) {
  sandbox.run_on_device({}, [&] {
    Random random(1);
    for (const Index most : {1, 2, 9, 20, 20, 40, 40, 70, 70, 140, 140, 330})
      SolverTrial("trtri", precision, random.between(most / 2 + 1, most), 0, random).check();
  });
}

TEST(TriangularInverses, AZeroOnTheDiagonalIsReportedAndNothingIsWritten) {
  const Outcome outcome = Sandbox().run({{"OFFBLAS_MODE", "device"}}, [] {
    constexpr Index n = 90;
    for (const Index zero : {0, 40, 89}) {
      std::vector<double> a(n * n, 1);
      a[zero * (n + 1)] = 0;
      const std::vector<double> before = a;
      int info = 0;
      call_blas({.is_cblas = false}, Precision::f64, "trtri",
                {uplo_flag(zero == 40 ? 'L' : 'U'), diag_flag('N'), n, a.data(), n, &info});
      EXPECT_EQ(info, zero + 1);
      EXPECT_TRUE(a == before);
    }
  });
  EXPECT_NE(outcome.device, "");
  EXPECT_EQ(outcome.faults, 0);
}

}  // namespace
}  // namespace offblas::test
