#include "offload/dispatch/dispatcher.hpp"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "host/binding/finder.hpp"
#include "offload/device_blas/blas_routine.hpp"
#include "problem/elements.hpp"
#include "routines/lu/getrf.hpp"
#include "system/machine.hpp"
#include "tests/support/sandbox.hpp"
#include "tuner/host_rates.hpp"
#include "workload/operands.hpp"

namespace offblas::test {
namespace {

using testing::AllOf;
using testing::Ge;
using testing::Le;

// A dispatcher whose clock moves by one tick at each reading, so that the machine's speed and load
// do not matter. A call then takes one tick on the host, and two if a device has had it first.
class TickingProcess {
 public:
  explicit TickingProcess(Seconds length) { tick = length; }

  void call(const Operands& operands, const Routine& routine) {
    const auto forward = [&] {
      operands.call(library_, false);
      return Index{0};
    };
    dispatcher_.run(routine, {{0, "routine"}, *host_.blas, host_.routine, forward});
  }
  void call(const Operands& operands) { call(operands, *operands.routine()); }

 private:
  static Seconds clock() {
    static thread_local Seconds time = 0;
    return time += tick;
  }

  static inline Seconds tick = 0;
  const Settings& settings_ = *new Settings(settings_from_environment());
  Dispatcher& dispatcher_ =
      *new Dispatcher(settings_, *new Report(settings_, 0), clock);  // Its threads may outlive us.
  Resolution host_ = resolve("dgetrf_", nullptr, settings_, Service::lapack, Getrf::kHostRoutines);
  void* library_ = default_host(settings_).library;
};

struct Dispatching : testing::Test {
  Dispatching() {
    sandbox.environment["OFFBLAS_DEVICE"] = tested_device()["index"].dump();
    sandbox.environment["OPENBLAS_NUM_THREADS"] = "1";
    sandbox.environment["OFFBLAS_LOG"] = "calls";
  }

  void set_gflops(double host, double compute_unit) {
    const nlohmann::json speed{{"gflops", {{"s", 1}, {"d", host}, {"c", 1}, {"z", 1}}},
                               {"gb_per_s", 100},
                               {"call_microseconds", 1}};
    // With every rate given, a calibration on a busy machine changes nothing.
    sandbox.set_profile({{"host_blas", {{"openblas", {{"1", speed}}}}},
                         {"link_gb_per_s", 15},
                         {"lane_gb_per_s", 8},
                         {"memory_gb_per_s", 20},
                         {"call_microseconds", 150},
                         {"column_microseconds", 8},
                         {"precisions", {{"d", {{"gflops_per_compute_unit", compute_unit}}}}}});
  }

  Sandbox sandbox;
};

// Every decision that reaches a device prices it, and so asks for a plan.
struct CountingPlans final : Routine {
  explicit CountingPlans(const Routine& routine) : inner(routine) {}

  std::span<const Work> work() const override { return inner.work(); }
  RequiredKernels kernels() const override { return inner.kernels(); }
  const Problem* divisible() const override { return inner.divisible(); }
  std::optional<DevicePlan> plan(const DeviceState& device, int copy_threads) const override {
    ++plans;
    return inner.plan(device, copy_threads);
  }
  std::optional<Reason> run(DeviceJob& job, const DevicePlan& plan) const override {
    return inner.run(job, plan);
  }
  Index finish(const Progress& progress, const DevicePlan* plan,
               const HostBlas& host) const noexcept override {
    return inner.finish(progress, plan, host);
  }

  const Routine& inner;
  mutable int plans = 0;
};

TEST_F(Dispatching, ACallForAReadyDeviceIsDecidedOnce) {
  const Outcome outcome = sandbox.run({{"OFFBLAS_MODE", "device"}}, [] {
    TickingProcess process(1e-3);
    for (const char* text : {"dgemm:400", "dgetrf:100"}) {
      Operands operands(parse_case(text));
      process.call(operands);
      operands.refresh();
      const auto routine = operands.routine();
      const CountingPlans counted(*routine);
      process.call(operands, counted);
      EXPECT_EQ(counted.plans, 1) << text;
      operands.check();
    }
  });
  EXPECT_EQ(count_of(": device (", outcome.err), 4);
}

TEST_F(Dispatching, QuickCallsAreSeldomDecidedUnlessRunsMustAgree) {
  const auto undecided = [&](const Environment& environment) {
    const Outcome outcome = sandbox.run(environment, [] {
      TickingProcess process(1e-6);
      Operands operands(parse_case("dgemm:130"));
      for (int i = 0; i < 160; ++i) process.call(operands);
    });
    EXPECT_EQ(count_of("130x130x130", outcome.err), 160);
    return count_of("has just been quick", outcome.err);
  };
  EXPECT_EQ(undecided({}), 150);
  EXPECT_EQ(undecided({{"OFFBLAS_REPRODUCIBLE", "1"}}), 0);
  EXPECT_EQ(undecided({{"OFFBLAS_MODE", "device"}}), 0);
}

TEST_F(Dispatching, AStreamOfUnusualMatricesLeavesTheDevice) {
  set_gflops(0.001, 30);  // So slow that the first call waits for the start.
  const Outcome outcome = sandbox.run({}, [] {
    TickingProcess process(1);
    Operands operands(parse_case("dgetrf:250"));
    for (int i = 0; i < 12; ++i) {
      operands.refresh();
      store<double>(operands.factors().matrix, 9, 9, NAN);
      process.call(operands);
    }
  });
  EXPECT_THAT(count_of("not finite", outcome.err), AllOf(Ge(1), Le(4))) << outcome.err;
}

TEST_F(Dispatching, TheHostWorksBesideADeviceOfItsOwnSpeed) {
  if (usable_cores() < 2) GTEST_SKIP() << "needs two cores";
  set_gflops(5, 5);
  const Outcome outcome =
      sandbox.run({{"OFFBLAS_DEVICE", "portable computing"}, {"POCL_MAX_PTHREAD_COUNT", "1"}}, [&] {
        Operands operands(parse_case("dgemm:512:beta=1"));
        TickingProcess process(operands.shape().flops() / 5e9);
        for (int calls = 0; count_of("shared out", sandbox.read("err")) == 0; ++calls) {
          ASSERT_LT(calls, 500);
          await_background_start();
          operands.refresh();
          process.call(operands);
          operands.check();
        }
      });
  EXPECT_THAT(outcome.err,
              testing::ContainsRegex("on the device in [^;]*; [0-9x]+ on the host in"));
}

}  // namespace
}  // namespace offblas::test
