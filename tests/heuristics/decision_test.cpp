#include "heuristics/decision.hpp"

#include <gtest/gtest.h>

#include "heuristics/device_choice.hpp"
#include "tests/support/profiles.hpp"
#include "tuning_db/database.hpp"

namespace offblas::test {
namespace {

struct Deciding : testing::Test {
  void start(const DeviceInfo& info) {
    device = {info, find_profile(info, "").profile, memory_limits(info, std::nullopt)};
    state.device = &device;
  }
  Decision decide_one(const Problem& problem) const { return decide({&problem, 1}, state); }
  Decision square(Index n, Precision precision = Precision::f64) const {
    return decide_one(unbacked_gemm(precision, n, n, n));
  }

  DeviceState device;
  State state{Mode::automatic, {16, 15}};
};

TEST_F(Deciding, TheWorkerStartsOnlyOnceItWouldHavePaidForItself) {
  EXPECT_EQ(square(32).reason, Reason::too_small);
  EXPECT_EQ(square(256).reason, Reason::host_faster);
  EXPECT_EQ(square(2048).reason, Reason::start_not_repaid);
  EXPECT_EQ(square(8192).target, Target::prepare);
  state.forgone_savings = kStartSeconds;
  EXPECT_EQ(square(2048).target, Target::prepare);
  EXPECT_EQ(square(256).target, Target::host);
}

TEST_F(Deciding, LargeProductsGoToAGpuAndMemoryBoundOnesDoNot) {
  start(hopper());
  EXPECT_EQ(square(4096).target, Target::prepare);
  device.kernels[index_of(Precision::f64)] = device.profile.precisions[1].kernels[0];
  EXPECT_EQ(square(4096).target, Target::device);
  EXPECT_EQ(square(200).reason, Reason::host_faster);
  EXPECT_EQ(decide_one(unbacked_gemm(Precision::f64, 20000, 20000, 1)).target, Target::host);
  EXPECT_EQ(decide_one(unbacked_gemm(Precision::f64, 8, 8, 10'000'000)).target, Target::host);
}

TEST_F(Deciding, ADeviceWithoutFp64KeepsSingleAndComplexSingle) {
  DeviceInfo info = made_up_device(DeviceType::gpu, "intel");
  info.has_fp64 = false;
  start(info);
  state.mode = Mode::device;
  for (const Precision precision : kPrecisions) {
    EXPECT_EQ(square(1, precision).reason,
              is_double(precision) ? Reason::unsupported_precision : Reason::device_mode);
  }
}

TEST_F(Deciding, SlowFp64StaysOnTheHostWhileSingleMoves) {
  DeviceInfo consumer = made_up_device(DeviceType::gpu, "nvidia", "sm_86");
  consumer.compute_units = 46;
  start(consumer);
  EXPECT_EQ(square(8192).reason, Reason::host_faster);
  EXPECT_EQ(square(8192, Precision::f32).reason, Reason::device_faster);
}

TEST(DeviceLimits, HostMemoryIsSparedAndTheCapOnlyLowers) {
  EXPECT_EQ(memory_limits(made_up_device(DeviceType::cpu, "amd"), Index{8} << 30).total, 128 << 20);
  EXPECT_EQ(memory_limits(hopper(), 4096).total, 4096);
  EXPECT_LT(memory_limits(hopper(), Index{1} << 50).total, hopper().memory_bytes);
}

TEST(DeviceChoice, FollowsIndexNameOrMerit) {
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

}  // namespace
}  // namespace offblas::test
