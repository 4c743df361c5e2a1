#include <gmock/gmock.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "settings/machine.hpp"
#include "tests/support/gemm_trial.hpp"
#include "tests/support/other_blas.hpp"
#include "tests/support/trial.hpp"

namespace offblas::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

struct TwoDevices : testing::Test {
  void SetUp() override {
    sandbox.environment["POCL_DEVICES"] = "pthread pthread";
    for (const auto& device :
         nlohmann::json::parse(sandbox.shell({}, cli_path() + " devices --json").out)) {
      if (device["type"] == "cpu") indices.push_back(device["index"].dump());
    }
    if (indices.size() < 2) GTEST_SKIP() << "needs PoCL";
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
  });
  EXPECT_EQ(count_of("no device matches OFFBLAS_DEVICE=63", outcome.err), 1);
  EXPECT_EQ(outcome.all_device_calls(), 2);
}

void use_one_thread_each(Sandbox& sandbox) {
  sandbox.environment["OFFBLAS_DEVICE"] = "portable computing";
  sandbox.environment["POCL_MAX_PTHREAD_COUNT"] = "1";
  sandbox.environment["OPENBLAS_NUM_THREADS"] = "1";
}

double gflops_of_one_device_thread() {
  Sandbox sandbox;
  use_one_thread_each(sandbox);
  const auto timed = nlohmann::json::parse(
      sandbox.shell({}, cli_path() + " bench --json --peers none --on-device dgemm:1000").out);
  return 2 / timed["on_device"][0]["contenders"]["offblas"]["seconds"].get<double>();
}

Outcome multiply_until_shared(double gflops) {
  Sandbox sandbox;
  use_slow_host_blas(sandbox);
  use_one_thread_each(sandbox);
  sandbox.environment["SLOW_GFLOPS"] = std::to_string(gflops);
  const nlohmann::json speed{{"gflops", {{"s", 1}, {"d", gflops / 2}, {"c", 1}, {"z", 1}}},
                             {"gb_per_s", 100},
                             {"call_microseconds", 1}};
  sandbox.set_profile({{"host_blas", {{"openblas", {{"1", speed}}}}},
                       {"build_seconds", 0.001},
                       {"start_seconds", 0.001},
                       {"precisions", {{"d", {{"gflops_per_compute_unit", gflops}}}}}});
  return sandbox.run({{"OFFBLAS_LOG", "calls"}}, [&] {
    constexpr Index n = 1000;
    std::vector<double> a(n * n), ones(n * n, 1), c(n * n);
    for (Index i = 0; i < n * n; ++i) a[i] = static_cast<double>(i % n);
    for (int calls = 1; calls < 400 && count_of("shared out", sandbox.read("err")) == 0; ++calls) {
      call_blas({.is_cblas = false}, Precision::f64, "gemm",
                {op_flag('N'), op_flag('N'), n, n, n, Scalar(1), a.data(), n, ones.data(), n,
                 Scalar(1), c.data(), n});
      for (Index i = 0; i < n * n; ++i) ASSERT_EQ(c[i], calls * n * (i % n));
    }
  });
}

TEST(Crew, TheHostWorksBesideADeviceOfItsOwnSpeed) {
  if (usable_cores() < 2) GTEST_SKIP() << "needs two cores";
  const double gflops = gflops_of_one_device_thread();
  Outcome outcome = multiply_until_shared(gflops);
  if (count_of("shared out", outcome.err) == 0) {
    // If other tests held the device back while it was timed, the host was made too slow to help.
    const double later = gflops_of_one_device_thread();
    if (later > 1.5 * gflops) outcome = multiply_until_shared(later);
  }
  EXPECT_THAT(outcome.err, ContainsRegex("on the device in [^;]*; [0-9x]+ on the host in"));
  EXPECT_GT(outcome.all_device_calls(), 0);
}

}  // namespace
}  // namespace offblas::test
