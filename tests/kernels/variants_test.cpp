#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <set>

#include "offload/device_blas/device_session.hpp"
#include "tests/support/gemm_trial.hpp"
#include "tests/support/per_precision.hpp"
#include "tests/support/profiles.hpp"
#include "tests/support/solver_trial.hpp"
#include "tests/support/trial.hpp"
#include "tuning_db/database.hpp"
#include "tuning_db/fields.hpp"
#include "workload/accuracy.hpp"
#include "workload/operands.hpp"

namespace offblas::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

std::set<json> shipped_variants(Precision precision, KernelForm form) {
  std::set<json> variants;
  for (const DeviceInfo& device : devices_with_profiles()) {
    const Profile profile = find_profile(device, {}).profile;
    for (const KernelParameters& kernel : profile.precisions[index_of(precision)].kernels) {
      if (kernel.form == form) variants.insert(fields_of(kernel));
    }
  }
  return variants;
}

void use_only(Sandbox& sandbox, Precision precision, const json& kernels) {
  sandbox.set_profile(
      {{"precisions", {{std::string(1, letter_of(precision)), {{"kernels", kernels}}}}}});
}

// A small result is split along the depth, into sums too shallow for terms, unless the device is
// said to be this fast.
void keep_sums_whole(Sandbox& sandbox) {
  const json fast{{"gflops_per_compute_unit", 1e5}};
  sandbox.set_profile({{"precisions", {{"s", fast}, {"c", fast}}}});
}

void check_structured_kernels(Precision precision, Index size) {
  Random random(2);
  for (const char* routine : {"symm", "trmm", "trsm"})
    Trial(routine, precision, {size, size - 9, 0}, random).check();
}

void check_variants(Sandbox& sandbox, Precision precision, KernelForm form) {
  for (const json& variant : shipped_variants(precision, form)) {
    SCOPED_TRACE(variant.dump());
    use_only(sandbox, precision, json::array({variant}));
    sandbox.run_on_device({}, [&] {
      check_random_gemms(precision, 8, 200, 1);
      check_structured_kernels(precision, 300);
    });
  }
}

TEST_EACH_PRECISION(Variants);

TEST_P(Variants, EveryShippedPortableOneIsRight) {
  check_variants(sandbox, precision, KernelForm::portable);
}

TEST_P(Variants, EveryShippedMatrixUnitOneIsRight) {
  if (tested_device()["architecture"] != "sm_90") GTEST_SKIP() << "needs an NVIDIA Hopper GPU";
  check_variants(sandbox, precision, KernelForm::matrix_unit);
}

TEST_P(Variants, AmdsIsRightOnSimulatedUnits) {
  if (!is_double(precision)) GTEST_SKIP() << "it is for double precision";
  sandbox.use_fault_layer("units 0 -");
  ASSERT_EQ(shipped_variants(precision, KernelForm::mfma).size(), 1);
  check_variants(sandbox, precision, KernelForm::mfma);
}

// PoCL runs work-items in turn, so a missing barrier passes there.
TEST_P(Variants, PortableOnesAreCleanUnderOclgrind) {
  bool has_factorised = false;  // Those kernels hardly differ between variants.
  const std::string runtime =
      sandbox.shell({}, "printf %s /usr/lib/oclgrind/liboclgrind-rt.s[o]").out;
  if (!std::filesystem::exists(runtime)) SKIP_FOR_LACK_OF("the package oclgrind");
  for (const json& variant : shipped_variants(precision, KernelForm::portable)) {
    SCOPED_TRACE(variant.dump());
    use_only(sandbox, precision, json::array({variant}));
    const Outcome outcome =
        sandbox.run_on_device({{"LD_PRELOAD", runtime},
                               {"OFFBLAS_DEVICE", "oclgrind"},
                               {"OCLGRIND_DATA_RACES", "1"},
                               {"OCLGRIND_UNIFORM_WRITES", "1"},
                               {"OCLGRIND_LOCAL_MEM_SIZE", "49000"},
                               {"OCLGRIND_LOG", sandbox.path("findings")}},
                              [&] {
                                check_random_gemms(precision, 2, 20, 1);
                                check_structured_kernels(precision, 19);
                                Random random(1);
                                for (const std::string& routine :
                                     has_factorised ? std::vector<std::string>() : kFactorisations)
                                  SolverTrial(routine, precision, 21, 19, random).check();
                              });
    has_factorised = true;
    EXPECT_THAT(outcome.device, HasSubstr("Oclgrind"));
    EXPECT_EQ(sandbox.read("findings").substr(0, 2000), "");
  }
}

TEST(Variant, SinglePrecisionOnMatrixUnitsIsNoLessAccurate) {
  if (!runs_hoppers_kernels()) GTEST_SKIP() << "needs an NVIDIA Hopper GPU with its own profile";
  Sandbox sandbox;
  keep_sums_whole(sandbox);
  sandbox.run({}, [] {
    const Settings settings = settings_from_environment();
    const auto session = open_session(start_worker(settings), settings, 4);
    for (const Precision precision : {Precision::f32, Precision::c64}) {
      const auto& kernels = session->state().profile.precisions[index_of(precision)].kernels;
      const auto error_of = [&](const KernelParameters& kernel, Index k, int exponents) {
        EXPECT_EQ(session->try_variant({precision, kernel}), "");
        Operands operands(make_case(precision, "gemm", {150, 150, k}));
        spread_exponents(operands.problem(), exponents);
        session->solve(operands.problem());
        return rounding_error(operands.problem()).typical;
      };
      ASSERT_EQ(kernels.back().form, KernelForm::portable);
      for (const auto& [k, exponents] : {std::pair{16, 50},
                                         {500, 50},
                                         {1024, 0},
                                         {1024, 30},
                                         {1024, 50},
                                         {3000, 50},
                                         {100'000, 0},
                                         {100'000, 30}}) {
        EXPECT_LE(error_of(kernels.front(), k, exponents), error_of(kernels.back(), k, exponents))
            << "depth " << k << ", exponents to " << exponents;
      }
    }
  });
}

// On Hopper these leave the bfloat16 units, at the first step, in the middle or at the last.
TEST_P(Variants, DeepProductsWithExtremeValuesAreRight) {
  constexpr Index kRows = 70, kCols = 40, kDepth = 1500;
  keep_sums_whole(sandbox);
  sandbox.run_on_device({}, [&] {
    Random random(4);
    GemmTrial(random_gemm(precision, 131, 140, kDepth, random), random).check();
    for (const Index k : {Index{0}, kDepth / 2 + 3, kDepth - 1}) {
      for (const auto& [left, right] : {std::pair<double, double>{INFINITY, 0.5},
                                        {NAN, 1},
                                        {0, -INFINITY},
                                        {0x1.234568p-110, 0x1.876542p110},
                                        {0x1.fffffep113, 0x1.8p-110}}) {
        GemmTrial trial({precision, kRows, kCols, kDepth}, random);
        for (Index row = 0; row < kRows; ++row) trial.a.set(row, k, 0);
        for (Index col = 0; col < kCols; ++col) trial.b.set(k, col, 0);
        trial.a.set(random.between(0, kRows - 1), k, left);
        trial.b.set(k, random.between(0, kCols - 1), right);
        trial.check();
      }
    }
  });
}

TEST_P(Variants, ADeepProductWithOnesAndZerosIsExact) {
  constexpr Index kSize = 40, kDepth = 1200, kApart = kDepth / kSize;
  keep_sums_whole(sandbox);
  sandbox.run_on_device({}, [&] {
    Random random(5);
    GemmTrial trial({precision, kSize, kSize, kDepth}, random);
    trial.b.fill([](Index k, Index col) { return Exact(k == col * kApart ? 1 : 0); });
    trial.call();
    for (Index col = 0; col < kSize; ++col) {
      for (Index row = 0; row < kSize; ++row)
        ASSERT_EQ(trial.c.get(row, col), trial.a.get(row, col * kApart));
    }
  });
}

// The tests above mean this path. In fp64 the small term would survive.
TEST(Variant, DeepSinglePrecisionSumsUseBf16x3) {
  if (!runs_hoppers_kernels()) GTEST_SKIP() << "needs an NVIDIA Hopper GPU with its own profile";
  Sandbox sandbox;
  keep_sums_whole(sandbox);
  sandbox.run_on_device({}, [] {
    Random random(6);
    for (const Index depth : {kMinBf16x3Depth / 2, kMinBf16x3Depth}) {
      GemmTrial trial({Precision::f32, 40, 40, depth}, random);
      trial.a.fill([](Index, Index k) {
        return Exact(k == 100 ? 0x1p-30 : k == 200 ? -1 : k == 0);
      });
      trial.b.fill([](Index, Index) { return Exact(1); });
      trial.call();
      EXPECT_EQ(trial.c.get(0, 0), Exact(depth < kMinBf16x3Depth ? 0x1p-30 : 0));
    }
  });
}

// A packed block of each factor takes 64 KiB in all, and twice that for two terms.
TEST(Variant, OneWhoseTilesFitOnlyOnceIsRight) {
  Sandbox sandbox;
  const KernelParameters deep{KernelForm::portable, 64, 64, 64, 8, 8, 0};
  use_only(sandbox, Precision::f64, json::array({fields_of(deep)}));
  for (const auto& [routine, memory] : {std::pair{"gemm", "120K"}, {"syr2k", "200K"}}) {
    sandbox.run_on_device({{"OFFBLAS_DEVICE_MEMORY", memory}}, [name = routine] {
      Random random(7);
      Trial(name, Precision::f64, {150, 140, 130}, random).check();
    });
  }
}

TEST(Variant, OneThatCannotRunGivesWayToTheNextAndThenToTheHost) {
  Sandbox sandbox;
  const json too_many_items =
      fields_of(KernelParameters{KernelForm::portable, 256, 256, 2, 2, 1, 0});
  const auto calls = [] {
    check_random_gemms(Precision::f32, 2, 50, 1);
    check_random_gemms(Precision::f64, 2, 50, 1);
  };
  use_only(sandbox, Precision::f32,
           json::array({too_many_items,
                        fields_of(KernelParameters{KernelForm::portable, 16, 16, 4, 4, 4, 0})}));
  Outcome outcome = sandbox.run({{"OFFBLAS_MODE", "device"}}, calls);
  EXPECT_EQ(outcome.all_device_calls(), 4);
  EXPECT_EQ(count_of("disabling the kernel portable 256x256x2", outcome.err), 1);

  use_only(sandbox, Precision::f32, json::array({too_many_items}));
  outcome = sandbox.run({{"OFFBLAS_MODE", "device"}}, calls);
  EXPECT_EQ(outcome.host_calls["sgemm"], 2);
  EXPECT_EQ(outcome.device_calls["dgemm"], 2);
}

}  // namespace
}  // namespace offblas::test
