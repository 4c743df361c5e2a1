#include "offload/client/stream_copy.hpp"

#include <gtest/gtest.h>

#include "tests/support/matrix.hpp"

namespace offblas::test {
namespace {

TEST(StreamCopy, CopiesRunsOfAnyLengthAndAlignmentAndNothingElse) {
  Random random(1);
  std::vector<std::byte> from(1 << 18);
  for (std::byte& each : from) each = static_cast<std::byte>(random.between(1, 255));
  for (int round = 0; round < 300; ++round) {
    std::vector<std::byte> actual(from.size());
    std::vector<std::byte> expected(from.size());
    {
      StreamCopy copy;
      for (Index run = random.between(0, 12), at = 0; run > 0; --run) {
        const Index bytes = random.between(0, random.pick(std::array{600, 5000, 20000}));
        const std::byte* source = &from[random.between(0, 100000)];
        at += random.between(0, 70);
        copy.add(&actual[at], source, bytes);
        std::copy_n(source, bytes, &expected[at]);
        at += bytes;
      }
    }
    ASSERT_TRUE(actual == expected) << round;
  }
}

}  // namespace
}  // namespace offblas::test
