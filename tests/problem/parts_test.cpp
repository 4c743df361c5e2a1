#include "problem/parts.hpp"

#include <gtest/gtest.h>

#include "cblas_shim/small_call.hpp"
#include "host/finder.hpp"
#include "tests/support/sandbox.hpp"
#include "workload/operands.hpp"

namespace offblas::test {
namespace {

TEST(Slices, OfEveryFamilyAddUpToTheWhole) {
  Sandbox().run({}, [] {
    const Settings settings;
    const HostBlas& host = *resolve("dgemm_", nullptr, settings).blas;
    for (const char* text :
         {"dgemm:30x20x900:TN:beta=2", "zgemm:800x20x30:row", "sgemm:20x800x30:beta=2",
          "dsymm:30x800:LU", "zhemm:800x30:RL:beta=2", "dsyrk:40x900:UT", "cherk:40x900:LN:beta=2",
          "zher2k:40x900:UC", "ssyr2k:40x900:LN", "dtrmm:30x800:LUT", "ztrmm:800x30:RLC",
          "ztrsm:30x800:LLC", "strsm:800x30:RUN"}) {
      SCOPED_TRACE(text);
      Operands operands(parse_case(text));
      operands.refresh();
      Problem rest = operands.problem();
      int slices = 0;
      for (; const auto parts = slice_and_rest(rest, 0.1); ++slices) {
        host.run((*parts)[0]);
        rest = (*parts)[1];
      }
      host.run(rest);
      EXPECT_EQ(slices, 2);
      EXPECT_NO_THROW(operands.check());
    }
  });
}

TEST(SmallCalls, NeverIncludeOneThatADeviceCouldWin) {
  const Convention wide{Precision::f64, true, true};
  const auto gemm = [&](Index m, Index n, Index k, double alpha = 1) {
    return SmallCall<Flag, Flag, Number, Number, Number, Scalar, In, Number>::recognise(
        wide, 111, 111, m, n, k, alpha, In{}, Index{1'000'000});
  };
  EXPECT_TRUE(gemm(70, 70, 70));
  EXPECT_FALSE(gemm(70, 70, 70, 0));
  EXPECT_FALSE(gemm(80, 80, 80));
  EXPECT_FALSE(gemm(1 << 22, 1 << 21, 1 << 21));
  const auto syrk = [&](Index n, Index k) {
    return SmallCall<Flag, Flag, Number, Number, Scalar, In>::recognise(wide, 121, 111, n, k, 1.0,
                                                                        In{});
  };
  EXPECT_TRUE(syrk(70, 70));
  EXPECT_FALSE(syrk(5000, 50));
}

}  // namespace
}  // namespace offblas::test
