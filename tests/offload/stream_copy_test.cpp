#include "offload/transport/stream_copy.hpp"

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

TEST(StreamCopy, FindsTheMagnitudesOfWhatItCopies) {
  Random random(2);
  const auto check = [&]<class Real>(Real, Precision precision) {
    using Range = std::numeric_limits<Real>;
    for (int round = 0; round < 300; ++round) {
      std::vector<Real> from(random.between(5, 5000)), to(from.size() + 16);
      for (Real& each : from) each = random.pick(std::array<Real, 4>{0, -0.0F, 1, -3});
      const Real small = random.pick(std::array{Range::denorm_min(), -Range::min(), Real{0.5}});
      const Real large = random.pick(std::array{-Range::max(), Real{7}});
      const Real special = random.pick(std::array{Real{1}, -Range::infinity(), Range::quiet_NaN()});
      const Index first = random.between(0, std::ssize(from) - 3);
      std::ranges::copy(std::array{small, large, special}, from.begin() + first);
      Magnitudes seen;
      StreamCopy(precision, seen)
          .add(reinterpret_cast<std::byte*>(&to[random.between(0, 15)]),
               reinterpret_cast<const std::byte*>(from.data()), from.size() * sizeof(Real));
      ASSERT_NEAR(seen.largest / std::abs(large), 1, 1e-5);
      ASSERT_NEAR(seen.smallest, std::abs(small), 1e-5 * std::max(Range::min(), std::abs(small)));
      ASSERT_EQ(seen.has_infinity, std::isinf(special));
      ASSERT_EQ(seen.has_nan, std::isnan(special));
    }
  };
  check(float{}, Precision::f32);
  check(double{}, Precision::f64);
}

}  // namespace
}  // namespace offblas::test
