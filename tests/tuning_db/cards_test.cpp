#include "tuning_db/cards.hpp"

#include <gtest/gtest.h>

#include "tuning_db/database.hpp"
#include "tuning_db/typical_devices.hpp"

namespace offblas::test {
namespace {

TEST(Cards, AreFoundInAnyCaseAndSpacing) {
  for (const char* name :
       {"RTX 4090", "rtx4090", "4090", " GeForce  RTX-4090", "NVIDIA GeForce RTX 4090"})
    EXPECT_STREQ(card_named(name).name, "NVIDIA GeForce RTX 4090") << name;
  for (const auto& [name, gib] : {std::pair{"a100", 40},
                                  {"NVIDIA A100-SXM4-80GB", 80},
                                  {"NVIDIA A100 80GB PCIe", 80},
                                  {"NVIDIA H100 80GB HBM3", 80},
                                  {"Tesla V100-PCIE-32GB", 32},
                                  {"a10", 24},
                                  {"A10 16GB", 16},
                                  {"NVIDIA-SM86", 10}})
    EXPECT_EQ(card_named(name).memory_gib, gib) << name;
  EXPECT_EQ(card_named("h100 pcie").compute_units, 114);
  for (const char* name : {"", "-", "rtx", "a1000", "h100 python3", "h100 0gb"})
    EXPECT_FALSE(find_card(name)) << name;
}

TEST(Cards, OfOneProfileHaveTheirOwnRatesUnlessThoseWereMeasured) {
  const auto fp64_rate = [](const char* name, bool is_estimated = true) {
    const DeviceInfo device = typical_device(name);
    Profile profile = find_profile(device, {}).profile;
    if (is_estimated) estimate_rates(card_named(name), profile);
    return profile.precisions[index_of(Precision::f64)].flops_per_compute_unit *
           static_cast<double>(device.compute_units);
  };
  EXPECT_NEAR(fp64_rate("v100") / fp64_rate("t4"), 7 / 0.25, 0.01);
  EXPECT_LT(fp64_rate("v100"), 7e12);
  EXPECT_EQ(fp64_rate("h100"), fp64_rate("h100", /*is_estimated=*/false));
}

}  // namespace
}  // namespace offblas::test
