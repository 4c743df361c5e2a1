#include "heuristics/sharing.hpp"

#include <gtest/gtest.h>

#include "heuristics/split_k.hpp"
#include "tests/support/profiles.hpp"

namespace offblas::test {
namespace {

const Problem kProduct = unbacked_gemm(Precision::f64, 4096, 8192, 4096);

Partner taking(Seconds for_all, Seconds fixed = 0) {
  return [=](const Problem& part) { return fixed + for_all * part.flops() / kProduct.flops(); };
}

TEST(Sharing, PartsFollowSpeedAndCoverTheResult) {
  const auto shares = share_out(kProduct, std::array{taking(1), taking(INFINITY), taking(3)});
  ASSERT_EQ(shares.size(), 2);
  EXPECT_EQ(shares[0].part.n(), 6144);
  EXPECT_EQ(shares[1].partner, 2);
  EXPECT_EQ(shares[1].part.c, kProduct.c.block({{0, 4096}, {6144, 8192}}));
  EXPECT_TRUE(is_worth_sharing(shares, 1));
}

TEST(Sharing, IsNotWorthItWhenEachPartnerPaysMostOfTheCost) {
  EXPECT_FALSE(is_worth_sharing(share_out(kProduct, std::array{taking(1, 4), taking(1, 4)}), 5));
  EXPECT_TRUE(share_out(kProduct, std::array{taking(1), taking(INFINITY)}).empty());
}

TEST(Sharing, AHostWithoutSpareCoresIsSlowedDown) {
  EXPECT_EQ(host_crowding(8, 16, 4), 1);
  EXPECT_GT(host_crowding(16, 16, 0.5), 1.3);
  EXPECT_GT(host_crowding(16, 16, 12), 4);
}

TEST(SplitK, FillsAThinLastWaveOfADeepProduct) {
  const PackedLayout layout{
      {KernelForm::matrix_unit, 128, 128, 16, 64, 32, 4}, Precision::f64, Operand::left};
  const ComputeUnits units{132, 440e9};
  EXPECT_EQ(choose_split_k(layout, 4096, 8192, units).tiles, 4);
  EXPECT_EQ(choose_split_k(layout, 16, 4096, units).parts, 8);
  EXPECT_EQ(choose_split_k(layout, 16, 256, units).tiles, 0);
  EXPECT_EQ(choose_split_k(layout, 100, 8192, units).tiles, 0);
  EXPECT_EQ(choose_split_k(layout, 16, 4096, {}).tiles, 0);
}

}  // namespace
}  // namespace offblas::test
