#include <gmock/gmock.h>
#include <sys/wait.h>

#include <nlohmann/json.hpp>
#include <thread>

#include "system/files.hpp"
#include "system/machine.hpp"
#include "tests/support/gemm_trial.hpp"
#include "tests/support/other_blas.hpp"
#include "tests/support/simulated_time.hpp"
#include "tests/support/trial.hpp"

namespace offblas::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

std::ptrdiff_t threads() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

void medium_call(unsigned seed = 1) {
  Random random(seed);
  GemmTrial({.m = 130, .n = 130, .k = 130, .interface = {.is_cblas = false}}, random).check();
}

// Automatic mode, with the tested device asked for by name, so that a CPU device serves too.
struct Placing : testing::Test {
  Placing() {
    sandbox.environment["OFFBLAS_DEVICE"] = tested_device()["index"].dump();
    sandbox.environment["OPENBLAS_NUM_THREADS"] = "1";
    sandbox.environment["OFFBLAS_LOG"] = "calls";
    sandbox.environment["OFFBLAS_HOME"] = sandbox.path("data/offblas");
  }

  // The profile, and not the truth, makes every call worth the device.
  void pretend_the_host_is_slow(double gflops) {
    const json speed{{"gflops", {{"s", gflops}, {"d", gflops}, {"c", gflops}, {"z", gflops}}},
                     {"gb_per_s", 1},
                     {"call_microseconds", 1}};
    sandbox.set_profile({{"host_blas", {{"openblas", {{"1", speed}}}}}});
  }

  // The program's thread sees simulated time, in which the slow host takes as long as it says and
  // the device next to nothing.
  Outcome simulate(const Environment& variables, const std::function<void()>& body) {
    return sandbox.run(variables, [&] {
      simulate_time_in_this_thread();
      body();
    });
  }

  // However long the worker takes to start, only the calls that would repay it come before.
  void call_until_log_has(const std::string& text) const {
    for (int calls = 0; count_of(text, sandbox.read("err")) == 0; ++calls) {
      ASSERT_LT(calls, 200);
      await_background_start();
      medium_call();
    }
  }

  // A program gives a worker only some milliseconds to answer, which a busy machine may miss.
  bool a_first_call_finds_the_worker() {
    return eventually([&] { return simulate({}, [] { medium_call(); }).all_device_calls() == 1; });
  }

  void await_warm_up() const {
    EXPECT_TRUE(eventually([&] { return sandbox.processes("offblas-warm-up").empty(); }));
  }

  Sandbox sandbox;
};

TEST_F(Placing, AShortProgramStartsNothing) {
  const Outcome outcome = simulate({{"OFFBLAS_REPORT", ""}, {"OFFBLAS_LOG", ""}}, [&] {
    const std::ptrdiff_t before = threads();
    check_random_gemms(Precision::f64, 50, 60, 1);
    medium_call();
    EXPECT_EQ(threads(), before);
    EXPECT_TRUE(sandbox.workers().empty());
    EXPECT_EQ(count_of("OpenCL", read_file("/proc/self/maps", 1 << 24).value()), 0);
  });
  EXPECT_EQ(outcome.err, "");
  EXPECT_FALSE(std::filesystem::exists(sandbox.path("data")));
}

TEST_F(Placing, MediumCallsMoveOverAndTheCalibrationIsStored) {
  use_slow_host_blas(sandbox);
  const Outcome outcome = simulate({}, [&] {
    call_until_log_has(": device (");
    for (int i = 0; i < 30; ++i) medium_call();
    EXPECT_EQ(wait(nullptr), -1) << "the worker must be no child of the program";
  });
  EXPECT_THAT(outcome.err, HasSubstr("host (the device is starting"));
  EXPECT_EQ(outcome.faults, 0);
  EXPECT_GT(json::parse(sandbox.read("report"))["routines"]["dgemm"]["saved_seconds"], 0);
  const json explained =
      json::parse(sandbox.shell({}, cli_path() + " explain --json dgemm 500").out);
  EXPECT_THAT(explained["profile"].dump(), HasSubstr("calibrated-"));
  EXPECT_EQ(explained["device"]["measured"], true);
}

TEST_F(Placing, AShortProgramThatIsRunAgainAndAgainGetsAWorker) {
  use_slow_host_blas(sandbox);
  pretend_the_host_is_slow(0.05);
  sandbox.keeps_workers = true;
  EXPECT_THAT(simulate({}, [] { medium_call(); }).err, HasSubstr("would cost more"));
  EXPECT_TRUE(sandbox.workers().empty());
  for (int runs = 0; sandbox.workers().empty(); ++runs) {
    ASSERT_LT(runs, 3);
    simulate({}, [] { medium_call(); });
  }
  // The start goes on after the program that began it.
  await_warm_up();
  EXPECT_TRUE(a_first_call_finds_the_worker());
}

TEST_F(Placing, TheLauncherStartsTheWorkerBeforeTheFirstCall) {
  sandbox.keeps_workers = true;
  sandbox.shell({{"OFFBLAS_MODE", "host"}}, cli_path() + " run true");
  sandbox.shell({{"OFFBLAS_WORKER", "private"}}, cli_path() + " run true");
  EXPECT_TRUE(sandbox.processes("offblas-warm-up").empty() && sandbox.workers().empty());
  sandbox.shell({}, cli_path() + " run true");
  await_warm_up();
  use_slow_host_blas(sandbox);
  pretend_the_host_is_slow(0.05);
  EXPECT_TRUE(a_first_call_finds_the_worker());
}

TEST_F(Placing, OneHugeCallBeginsOnTheHost) {
  use_slow_host_blas(sandbox);
  pretend_the_host_is_slow(0.05);
  const Outcome outcome = simulate({}, [] {
    // The host would take a minute, in slices of 0.1 s. The worker is ready after the third.
    after_each_simulated_sleep([slices = 0]() mutable {
      if (++slices >= 3) await_background_start();
    });
    constexpr Index n = 100, k = 150'000;
    std::vector<double> a(n * k), b(n * k), c(n * n, 1);
    for (Index i = 0; i < n * k; ++i)
      a[i] = static_cast<double>(i % n), b[i] = static_cast<double>(i % k);
    call_blas({.is_cblas = false}, Precision::f64, "gemm",
              {op_flag('N'), op_flag('N'), n, n, k, Scalar(1), a.data(), n, b.data(), k, Scalar(3),
               c.data(), n});
    for (Index i = 0; i < n * n; ++i) ASSERT_EQ(c[i], 3 + i % n * (k * (k - 1) / 2));
  });
  EXPECT_THAT(outcome.err, HasSubstr("host, then device"));
  EXPECT_EQ(outcome.all_device_calls(), 1);
}

TEST_F(Placing, AMachineWithoutADeviceIsProbedOnce) {
  use_slow_host_blas(sandbox);
  Environment none = no_driver();
  none["OFFBLAS_DEVICE"] = "";
  const auto until_ruled_out = [&] { call_until_log_has("no usable device"); };
  EXPECT_THAT(simulate(none, until_ruled_out).err, HasSubstr("no OpenCL driver"));
  EXPECT_THAT(simulate(none, until_ruled_out).err,
              testing::MatchesRegex(
                  "offblas: dgemm 130x130x130: host .no usable device., took [0-9.]+ ms\n"));
}

TEST_F(Placing, ThreadsForksAndExitDuringAStartLoseNothing) {
  use_slow_host_blas(sandbox);
  pretend_the_host_is_slow(0.05);
  sandbox.set_idle_seconds(1);
  simulate({}, [&] {
    while (count_of("is starting", sandbox.read("err")) == 0) medium_call();
    if (fork() == 0) {
      for (int i = 0; i < 5; ++i) medium_call();
      std::exit(HasFailure() ? 1 : 0);
    }
    int status = -1;
    wait(&status);
    EXPECT_EQ(status, 0);
    std::vector<std::jthread> callers(4);
    for (std::jthread& caller : callers) {
      caller = std::jthread([&] {
        simulate_time_in_this_thread();
        call_until_log_has(": device (");
        for (unsigned seed = 0; seed < 5; ++seed) medium_call(seed);
      });
    }
  });
  EXPECT_TRUE(eventually([&] { return sandbox.workers().empty(); }));
}

TEST_F(Placing, ReproducibleRunsAgreeBitForBit) {
  pretend_the_host_is_slow(0.05);
  const auto run = [&](const std::string& file) {
    return simulate({{"OFFBLAS_REPRODUCIBLE", "1"}}, [&] {
      Random random(1);
      std::string bits;
      for (int call = 0; call < 40; ++call) {
        const Index n = call % 2 == 0 ? 200 : 30;
        const GemmTrial trial({.m = n, .n = n, .k = n}, random);
        trial.call();
        bits.append(static_cast<const char*>(trial.c.data()), n * n * sizeof(double));
      }
      sandbox.write(file, bits);
    });
  };
  // Otherwise the host's real speed would soon have drawn the calls back.
  EXPECT_EQ(run("cold").all_device_calls(), 20);
  EXPECT_EQ(run("warm").all_device_calls(), 20);
  EXPECT_TRUE(sandbox.read("cold") == sandbox.read("warm"));
}

TEST_F(Placing, TheHostsThreadCountIsReadAtEachCall) {
  if (usable_cores() < 2) GTEST_SKIP() << "needs two cores";
  use_slow_host_blas(sandbox);
  pretend_the_host_is_slow(0.05);
  const Outcome outcome = simulate({{"OFFBLAS_REPRODUCIBLE", "1"}}, [] {
    medium_call();
    setenv("SLOW_THREADS", "2", 1);
    medium_call();
  });
  EXPECT_THAT(outcome.err, testing::ContainsRegex("predicted 87\\..*predicted 43\\."));
}

// Without a report or a log, small calls take a short cut.
TEST_F(Placing, SmallCallsOfEveryRoutineAreForwardedWhole) {
  use_reference_blas(sandbox);
  if (sandbox.environment["OFFBLAS_HOST_BLAS"].empty()) SKIP_FOR_LACK_OF("the package libblas3");
  sandbox.run({{"OFFBLAS_REPORT", ""}, {"OFFBLAS_LOG", ""}}, [] {
    Random random(1);
    for (const Precision precision : kPrecisions) {
      check_random_gemms(precision, 30, 20, 1);
      for (const Interface& interface : all_interfaces())
        GemmTrial({precision, 5, 5, 5, interface, 'N', 'N', 0, 2}, random).check();
      for (const auto& routines : {level3_routines(precision), vector_routines(precision)}) {
        for (int i = 0; i < 10 * std::ssize(routines); ++i)
          Trial(routines[i % routines.size()], precision, {7, 5, 3}, random).check();
      }
    }
  });
}

}  // namespace
}  // namespace offblas::test
