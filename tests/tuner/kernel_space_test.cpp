#include "tuner/kernel_space.hpp"

#include <gmock/gmock.h>

#include <set>

#include "tests/support/profiles.hpp"
#include "tests/support/sandbox.hpp"
#include "tuner/shapes.hpp"
#include "tuning_db/database.hpp"

namespace offblas::test {
namespace {

TEST(KernelSpace, TheDevicesLimitsRuleCandidatesOut) {
  const KernelParameters staged{KernelForm::portable, 64, 64, 16, 4, 4, 2, 4};
  const KernelParameters bulk{KernelForm::matrix_unit, 128, 128, 16, 64, 32, 4};
  DeviceInfo device = made_up_device(DeviceType::gpu, "amd");
  EXPECT_TRUE(fits(staged, Precision::f64, device));
  EXPECT_TRUE(fits(bulk, Precision::f64, hopper()));
  EXPECT_FALSE(fits(bulk, Precision::f64, device));
  EXPECT_FALSE(fits(bulk, Precision::f64, made_up_device(DeviceType::gpu, "nvidia", "sm_80")));
  KernelParameters bf16x3 = bulk;
  bf16x3.cells = 3;
  EXPECT_TRUE(fits(bf16x3, Precision::c64, hopper()));
  EXPECT_FALSE(fits(bf16x3, Precision::f64, hopper()));
  EXPECT_FALSE(fits(bf16x3, Precision::f32, made_up_device(DeviceType::gpu, "nvidia", "sm_100")));
  device.local_memory_bytes = 16 << 10;
  EXPECT_FALSE(fits(staged, Precision::f64, device));
  EXPECT_FALSE(fits(staged, Precision::f32, device)) << "the driver may add a few bytes";
  device.local_memory_bytes = 17 << 10;
  EXPECT_TRUE(fits(staged, Precision::f32, device));
  device.largest_group = 128;
  EXPECT_FALSE(fits(staged, Precision::f32, device));
}

TEST(KernelSpace, EveryShippedKernelFitsItsDevice) {
  for (const DeviceInfo& device : devices_with_profiles()) {
    const Profile profile = find_profile(device, {}).profile;
    for (const Precision precision : kPrecisions) {
      for (const KernelParameters& kernel : profile.precisions[index_of(precision)].kernels)
        EXPECT_TRUE(fits(kernel, precision, device)) << profile.name() << ": " << describe(kernel);
    }
  }
}

TEST(KernelSpace, EveryShippedFavouriteIsAFewStepsFromAnArchetype) {
  for (const DeviceInfo& device : devices_with_profiles()) {
    for (const Precision precision : {Precision::f32, Precision::f64}) {
      std::vector<KernelParameters> reached = archetypes(device);
      std::set<std::string> names;
      for (int step = 0; step <= 3; ++step) {
        for (const KernelParameters& kernel : std::exchange(reached, {})) {
          if (!fits(kernel, precision, device) || !names.insert(describe(kernel)).second) continue;
          for (const KernelParameters& next : neighbours(kernel)) reached.push_back(next);
        }
      }
      const std::string favourite =
          describe(find_profile(device, {}).profile.precisions[index_of(precision)].kernels[0]);
      EXPECT_TRUE(names.contains(favourite)) << device.name.str() << ": " << favourite;
    }
  }
}

TEST(Shapes, ComeFromTheReportOfARealProgram) {
  Sandbox sandbox;
  const std::string matmul = build_folder() / "bench/matmul";
  sandbox.shell({{"LD_PRELOAD", library_path()}},
                matmul + " 40 d 9; " + matmul + " 300 d 2; " + matmul + " 20 s 1");
  const PerPrecision<Shapes> shapes = shapes_in_report(sandbox.path("report"));
  ASSERT_EQ(shapes[1].size(), 2);
  EXPECT_THAT(shapes[1][0].sizes, testing::Each(300));
  EXPECT_EQ(shapes[1][1].weight, 9 * 40 * 40 * 40);
  EXPECT_EQ(shapes[0].size(), 1);
  EXPECT_TRUE(shapes[3].empty());
}

TEST(Shapes, AFactorisationCountsAsItsShallowUpdates) {
  const Sandbox sandbox;
  const std::string path = sandbox.write(
      "calls",
      R"({"routines": {"dgetrf": {"shapes": [{"m": 4000, "n": 4000, "k": 4000, "calls": 1}]}}})");
  EXPECT_THAT(shapes_in_report(path)[1].at(0).sizes, testing::ElementsAre(4000, 4000, 512));
}

}  // namespace
}  // namespace offblas::test
