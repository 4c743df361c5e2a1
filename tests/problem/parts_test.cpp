#include "problem/parts.hpp"

#include <gtest/gtest.h>

#include "host/binding/finder.hpp"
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

}  // namespace
}  // namespace offblas::test
