#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <set>

#include "offload/client/device_session.hpp"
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

// PoCL runs work-items in turn, so a missing barrier passes there.
TEST_P(Variants, PortableOnesAreCleanUnderOclgrind) {
  bool has_factorised = false;  // Those kernels hardly differ between variants.
  const std::string runtime =
      sandbox.shell({}, "printf %s /usr/lib/oclgrind/liboclgrind-rt.s[o]").out;
  if (!std::filesystem::exists(runtime)) GTEST_SKIP() << "needs the package oclgrind";
  for (const json& variant : shipped_variants(precision, KernelForm::portable)) {
    SCOPED_TRACE(variant.dump());
    use_only(sandbox, precision, json::array({variant}));
    const Outcome outcome =
        sandbox.run_on_device({{"LD_PRELOAD", runtime},
                               {"OFFBLAS_DEVICE", "oclgrind"},
                               {"OCLGRIND_DATA_RACES", "1"},
                               {"OCLGRIND_UNIFORM_WRITES", "1"},
                               {"OCLGRIND_LOCAL_MEM_SIZE", "49152"},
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
  if (tested_device()["architecture"] != "sm_90") GTEST_SKIP() << "needs an NVIDIA Hopper GPU";
  Sandbox().run({}, [] {
    const Settings settings = settings_from_environment();
    const auto session = open_session(start_worker(settings), settings, 4);
    for (const Precision precision : {Precision::f32, Precision::c64}) {
      const auto& kernels = session->state().profile.precisions[index_of(precision)].kernels;
      const auto error_of = [&](const KernelParameters& kernel, Index k, int exponents) {
        EXPECT_EQ(session->try_variant({precision, kernel}), "");
        Operands operands(make_case(precision, "gemm", {150, 150, k}));
        operands.refresh();
        spread_exponents(operands.problem(), exponents);
        session->solve(operands.problem());
        return rounding_error(operands.problem()).typical;
      };
      ASSERT_EQ(kernels.back().form, KernelForm::portable);
      for (const auto& [k, exponents] : {std::pair{300, 0}, {3000, 50}, {100'000, 0}})
        EXPECT_LE(error_of(kernels.front(), k, exponents), error_of(kernels.back(), k, exponents));
    }
  });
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
  EXPECT_EQ(count_of("setting aside the kernel portable 256x256x2", outcome.err), 1);

  use_only(sandbox, Precision::f32, json::array({too_many_items}));
  outcome = sandbox.run({{"OFFBLAS_MODE", "device"}}, calls);
  EXPECT_EQ(outcome.host_calls["sgemm"], 2);
  EXPECT_EQ(outcome.device_calls["dgemm"], 2);
}

}  // namespace
}  // namespace offblas::test
