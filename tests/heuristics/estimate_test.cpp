// The estimates of `explain` and `--as`, for the typical GPU of every shipped profile.

#include <gtest/gtest.h>

#include "heuristics/crossover.hpp"
#include "offload/device_blas/device_session.hpp"
#include "tuning_db/database.hpp"
#include "tuning_db/typical_devices.hpp"
#include "workload/case.hpp"

namespace offblas::test {
namespace {

std::vector<DeviceState> unstarted_typical_gpus() {
  std::vector<DeviceState> gpus;
  for (const DatabaseFile& file : database_files({})) {
    if (file.name != "generic" && file.name != "cpu")
      gpus.push_back(stored_state(typical_device(file.name), {}));
  }
  return gpus;
}

State make_ready(DeviceState& device) {
  return ready_state(device, host_speed({}, "openblas", 4), /*copy_threads=*/3);
}

std::unique_ptr<Task> square_call(const std::string& routine, Index size) {
  return parse_case(routine + ":" + std::to_string(size)).task();
}

std::optional<DevicePlan> square_plan(const DeviceState& device, const std::string& routine,
                                      Index size) {
  const auto task = square_call(routine, size);
  if (!device.has_kernels_for(task->kernels())) return std::nullopt;
  return task->plan(device, /*copy_threads=*/3);
}

// No estimate may be less than `least_share` of that for a smaller size.
void expect_rising(const std::vector<std::string>& routines, const std::vector<Index>& sizes,
                   double least_share) {
  for (DeviceState& device : unstarted_typical_gpus()) {
    make_ready(device);
    for (const std::string& routine : routines) {
      Seconds longest = 0;
      for (const Index size : sizes) {
        const auto plan = square_plan(device, routine, size);
        if (!plan) continue;
        EXPECT_GT(plan->time.total, least_share * longest)
            << device.profile.name() << ": " << routine << " " << size;
        longest = std::max(longest, plan->time.total);
      }
    }
  }
}

// A size that fills its last tiles is a little cheaper than one just below it.
TEST(Estimates, OfProductsRiseAtEveryStep) {
  std::vector<Index> sizes;
  for (Index size = 256; size < 40'000; size += size / 10) sizes.push_back(size);
  expect_rising({"sgemm", "dgemm", "zgemm", "dsyrk"}, sizes, /*least_share=*/0.95);
}

// The sizes lie on both sides of each order at which the blocks could double.
TEST(Estimates, OfBlockedRoutinesRise) {
  expect_rising(
      {"dtrsm", "sgetrf", "dgetrf", "zpotrf", "dgeqrf", "dsyevd", "dgesdd"},
      {120, 128, 250, 256, 500, 512, 1000, 1024, 1950, 2048, 2500, 3200, 4000, 6000, 8192},
      /*least_share=*/0.95);
}

// A program's first call is planned before any kernel is built, with those that will be.
TEST(Estimates, TakeTheKernelsOfARealCall) {
  for (DeviceState& unstarted : unstarted_typical_gpus()) {
    for (const Fp64Mode fp64 : {Fp64Mode::automatic, Fp64Mode::native, Fp64Mode::emulated}) {
      unstarted.fp64 = fp64;
      DeviceState ready = unstarted;
      make_ready(ready);
      for (const char* routine : {"sgemm", "dgemm", "ztrsm", "dgetrf"}) {
        SCOPED_TRACE(ready.profile.name() + ": " + routine);
        const auto real = square_plan(unstarted, routine, 3000);
        const auto estimate = square_plan(ready, routine, 3000);
        ASSERT_EQ(estimate.has_value(), real.has_value());
        if (!real || !estimate) continue;
        EXPECT_EQ(describe(*estimate), describe(*real));
        EXPECT_EQ(estimate->time.total, real->time.total);
      }
    }
  }
}

TEST(Estimates, FindACrossoverThoughTheLargestMatricesDoNotFit) {
  DeviceState device = stored_state(typical_device("nvidia-sm89"), {});
  const State state = make_ready(device);
  const auto syevd = [](Index size) { return square_call("dsyevd", std::max<Index>(size, 2)); };
  const auto reason_at = [&](Index size) { return place(*syevd(size), state).reason; };
  const OffloadedSizes sizes = offloaded_sizes(state, syevd).value();
  EXPECT_EQ(reason_at(sizes.smallest), Reason::device_faster);
  EXPECT_NE(reason_at(sizes.smallest * 9 / 10), Reason::device_faster);
  EXPECT_EQ(reason_at(sizes.largest), Reason::device_faster);
  EXPECT_EQ(reason_at(sizes.largest * 102 / 100), Reason::matrix_too_large);
}

}  // namespace
}  // namespace offblas::test
