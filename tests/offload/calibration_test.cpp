#include "offload/dispatch/calibration.hpp"

#include <gtest/gtest.h>

namespace offblas::test {
namespace {

double believed_gb_per_s(Seconds measured, Host host) {
  return believed_link_rate(32e6, measured, 40e9, host) / 1e9;
}

TEST(Calibration, DoesNotBlameTheLinkForLostTimeSlices) {
  EXPECT_NEAR(believed_gb_per_s(0.012, Host::busy), 40, 1e-9);
}

TEST(Calibration, BelievesALinkThatIsFasterOrFarSlower) {
  EXPECT_NEAR(believed_gb_per_s(0.00064, Host::busy), 50, 1e-9);
  EXPECT_NEAR(believed_gb_per_s(0.125, Host::busy), 0.32, 1e-9);
}

TEST(Calibration, BelievesAnIdleHost) {
  EXPECT_NEAR(believed_gb_per_s(0.016, Host::idle), 2, 1e-9);
}

}  // namespace
}  // namespace offblas::test
