#include "heuristics/device_choice.hpp"

#include <gmock/gmock.h>

#include "heuristics/missing_device.hpp"
#include "tests/support/profiles.hpp"
#include "tuning_db/typical_devices.hpp"

namespace offblas::test {
namespace {

// A shipped profile's GPU, with the number of compute units that a platform reports for it.
DeviceInfo gpu_on(const char* platform, const char* profile, Index compute_units) {
  DeviceInfo device = typical_device(profile);
  device.platform = platform;
  device.compute_units = compute_units;
  return device;
}

DeviceInfo radeon_on_clover() {
  DeviceInfo device = gpu_on("Clover", "amd", 72);
  device.obstacle = Obstacle::old_language;
  return device;
}

// Whatever their order, every rank of a job takes the first.
void expect_preferred(const DeviceInfo& better, const DeviceInfo& worse) {
  Settings settings;
  for (const int rank : {0, 1}) {
    settings.ranks = {.local = rank, .on_node = 2};
    EXPECT_EQ(choose_device(std::array{better, worse}, settings), 0) << better.name.view();
    EXPECT_EQ(choose_device(std::array{worse, better}, settings), 1) << better.name.view();
  }
}

TEST(DeviceChoice, FollowsIndexNameOrSpeed) {
  std::vector devices{made_up_device(DeviceType::cpu, "amd"),
                      made_up_device(DeviceType::gpu, "intel"), hopper()};
  devices[1].shares_host_memory = true;
  const auto choice = [&](const char* wanted, Mode mode = Mode::automatic) {
    Settings settings;
    settings.mode = mode;
    settings.device = wanted;
    return choose_device(devices, settings);
  };
  EXPECT_EQ(choice(""), 2);
  EXPECT_EQ(choice("0"), 0);
  EXPECT_EQ(choice("7, 1"), 1);
  EXPECT_EQ(choice("intel dev"), 1);
  EXPECT_EQ(choice("9000"), 2);
  EXPECT_EQ(choice("9"), std::nullopt);
  devices.resize(1);
  EXPECT_EQ(choice(""), std::nullopt);
  EXPECT_EQ(choice("", Mode::device), 0);
}

TEST(DeviceChoice, DoesNotCompareDifferentMakersComputeUnits) {
  const DeviceInfo rtx_4070 = gpu_on("NVIDIA CUDA", "nvidia-sm89", 46);
  const DeviceInfo arc_a310 = gpu_on("Intel(R) OpenCL Graphics", "intel-xe-hpg", 96);
  expect_preferred(rtx_4070, arc_a310);
  expect_preferred(gpu_on("AMD Accelerated Parallel Processing", "amd", 36), arc_a310);
  expect_preferred(typical_device("intel-xe-hpg"), gpu_on("NVIDIA CUDA", "nvidia", 6));
}

TEST(DeviceChoice, PrefersTheMakersDriverForTheSameGpu) {
  DeviceInfo by_rocm = gpu_on("AMD Accelerated Parallel Processing", "amd", 36);
  const DeviceInfo by_mesa = gpu_on("rusticl", "amd", 72);
  expect_preferred(by_rocm, by_mesa);
  by_rocm.shares_host_memory = true;  // Drivers may disagree on that too.
  expect_preferred(by_rocm, by_mesa);
  by_rocm.compute_units = 1;
  expect_preferred(by_mesa, by_rocm);
}

TEST(DeviceChoice, PassesOverADeviceThatCannotServe) {
  expect_preferred(gpu_on("rusticl", "amd", 2), radeon_on_clover());
  const std::array devices{radeon_on_clover(), made_up_device(DeviceType::cpu, "amd")};
  Settings settings;
  EXPECT_EQ(choose_device(devices, settings), std::nullopt);
  settings.mode = Mode::device;
  EXPECT_EQ(choose_device(devices, settings), 1);
  settings.device = "radeon";
  EXPECT_EQ(choose_device(devices, settings), std::nullopt);
}

TEST(MissingDevice, HasARemedyThatSuitsTheMachine) {
  using testing::HasSubstr;
  constexpr const char *kNative = "6.8.0-51-generic", *kWsl = "5.15.167.4-microsoft-standard-WSL2";
  const std::array only_cpu{made_up_device(DeviceType::cpu, "amd")};
  Settings settings;
  EXPECT_THAT(remedy_for_missing_device(only_cpu, settings, kNative), HasSubstr("your GPU's"));
  EXPECT_THAT(remedy_for_missing_device(only_cpu, settings, kWsl),
              HasSubstr("NVIDIA has no OpenCL driver for WSL2"));
  EXPECT_THAT(remedy_for_missing_device(std::array{radeon_on_clover()}, settings, kNative),
              HasSubstr("in place of Clover"));
  settings.device = "nvidia";
  EXPECT_THAT(remedy_for_missing_device(only_cpu, settings, kNative), HasSubstr("OFFBLAS_DEVICE"));
  EXPECT_THAT(remedy_for_missing_device({}, settings, kWsl), HasSubstr("WSL2"));
}

}  // namespace
}  // namespace offblas::test
