#include <gmock/gmock.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "tests/support/gemm_trial.hpp"
#include "tests/support/sandbox.hpp"
#include "tests/support/solver_trial.hpp"
#include "tests/support/trial.hpp"

namespace offblas::test {
namespace {

using testing::HasSubstr;

struct TwoDevices : testing::Test {
  void SetUp() override {
    sandbox.environment["POCL_DEVICES"] = "pthread pthread";
    for (const auto& device :
         nlohmann::json::parse(sandbox.shell({}, cli_path() + " devices --json").out)) {
      if (device["type"] == "cpu") indices.push_back(device["index"].dump());
    }
    if (indices.size() < 2) SKIP_FOR_LACK_OF("PoCL");
    sandbox.environment["OFFBLAS_DEVICE"] = indices[0] + "," + indices[1];
    sandbox.environment["OFFBLAS_MODE"] = "device";
    sandbox.environment["OFFBLAS_LOG"] = "calls";
  }

  static void product(unsigned seed = 1) {
    Random random(seed);
    GemmTrial(random_gemm(Precision::f64, 200, 256, 40, random), random).check();
  }

  Sandbox sandbox;
  std::vector<std::string> indices;
};

TEST_F(TwoDevices, ShareEachCallThatCanBeCut) {
  const Outcome outcome = sandbox.run({{"OFFBLAS_TRACE", "trace"}}, [&] {
    Random random(1);
    for (const Precision precision : {Precision::f64, Precision::c64}) {
      for (int i = 0; i < 3; ++i) {
        for (const char* routine : {"gemm", "symm", "trmm", "trsm", "syrk"})
          Trial(routine, precision, {random.between(128, 200), random.between(128, 200), 30},
                random)
              .check();
      }
    }
    EXPECT_EQ(sandbox.workers().size(), 2);
  });
  EXPECT_EQ(outcome.all_device_calls(), 30);
  EXPECT_EQ(outcome.faults, 0);
  for (const std::string& index : indices) {
    EXPECT_EQ(count_of(" on device " + index + " in ", outcome.err), 24);
    EXPECT_THAT(sandbox.read("trace"), HasSubstr("device " + index + ": queue 0"));
  }
}

TEST_F(TwoDevices, LoseNothingWhenOneDies) {
  const Outcome outcome = sandbox.run({}, [&] {
    product();
    kill(sandbox.workers().at(0), SIGKILL);
    for (unsigned seed = 2; seed < 6; ++seed) product(seed);
  });
  EXPECT_EQ(outcome.faults, 1);
  EXPECT_EQ(outcome.all_device_calls(), 5);
}

TEST_F(TwoDevices, AWrongIndexIsNamedAndTheOtherServes) {
  const Outcome outcome = sandbox.run({{"OFFBLAS_DEVICE", "63," + indices[1]}}, [] {
    Random random(1);
    Trial("syrk", Precision::f64, {9, 9, 9}, random).check();
    product();
    SolverTrial("getrs", Precision::f64, 40, 40, random).check();
  });
  EXPECT_EQ(count_of("no device matches OFFBLAS_DEVICE=63", outcome.err), 1);
  EXPECT_EQ(outcome.all_device_calls(), 4);
  EXPECT_EQ(outcome.device_calls.at("dgetrs"), 1);
}

}  // namespace
}  // namespace offblas::test
