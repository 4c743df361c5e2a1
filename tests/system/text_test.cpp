#include "system/text.hpp"

#include <gtest/gtest.h>

namespace offblas::test {
namespace {

TEST(Printable, ReplacesEveryControlCharacterAndNothingElse) {
  EXPECT_EQ(printable("a\033[2J\r\x7f\n\t."), "a?[2J??  .");
  EXPECT_EQ(printable("\xc2\x9b \x9b \xe2\x9b"),
            "? ? \xe2?");                          // CSI, also after a broken sequence.
  EXPECT_EQ(printable("Größe € ©"), "Größe € ©");  // These have bytes in C1's range.
}

}  // namespace
}  // namespace offblas::test
