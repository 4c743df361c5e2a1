#pragma once

#include "offload/device_blas/device_session.hpp"
#include "tuner/budget.hpp"
#include "tuner/shapes.hpp"

namespace offblas {

// The device that is being tuned, with the settings and the time budget under which it is measured.
struct TuningTarget {
  Settings settings;
  std::size_t device_index;  // In the worker's list of OpenCL devices.
  DeviceState device;        // The tuner updates this profile as it finds better settings.
  int copy_threads;
  Budget& budget;

  // A separate folder for the compiled binaries of candidate kernels, which keeps them out of the
  // real kernel cache. Empty if caching is off.
  std::string scratch_cache() const {
    return settings.cache_folder.empty() ? "" : settings.cache_folder + "/candidates";
  }
};

// One configuration to measure: a variant of the multiply kernel in one precision, and the
// parameters of the transfer pipeline.
struct Setup {
  Precision precision;
  KernelParameters kernel;
  PipelineParameters pipeline;
};

// Whether a kernel variant is on trial, or has worked before. A candidate gets shorter deadlines,
// and its binary goes to the scratch cache.
enum class KernelStatus { proven, candidate };

// Runs one Setup in a worker process of its own, under deadlines and a memory limit, so that a
// kernel that crashes or hangs does no harm. The constructor starts the worker and builds the
// multiply kernel. Every member throws if the worker fails or a result is wrong.
class Benchmark {
 public:
  Benchmark(const TuningTarget& target, const Setup& setup,
            KernelStatus status = KernelStatus::proven);

  // Builds and tests one OpenCL program for the setup's kernel, even if it failed in an earlier
  // run. `int8` is only for the emulation program.
  void build(ProgramId program, const Int8Kernel& int8 = {});

  DeviceSession& session() { return *session_; }
  const Budget& budget() const { return budget_; }

  // The kernel's flops per second over the weighted cases, without transfers: the operands are
  // already on the device.
  double kernel_rate(std::span<const WeightedCase> cases);

  // Runs gemm, symm, syr2k, trmm and trsm at sizes that do not fill the kernel's tiles, with
  // various transposes, and throws if any result is wrong.
  void check_awkward_sizes();

  // Measures Profile::column_seconds, the time of one short column in a factorisation's panel. It
  // times an LU and subtracts what the cost model, with the profile `rates`, predicts for all but
  // the panels. Returns nothing if the LU does not fit in device memory.
  std::optional<Seconds> column_seconds(Profile rates, int copy_threads);

 private:
  Setup setup_;
  const Budget& budget_;
  std::unique_ptr<DeviceSession> session_;
};

// The times of whole calls, transfers included, under the best setup so far and under its
// challenger. Each is a weighted geometric mean over the cases.
struct Comparison {
  Seconds incumbent, challenger;

  double ratio() const { return challenger / incumbent; }  // Below 1 if the challenger is faster.
};

// Times whole calls on two benchmarks alternately, so that a busy spell on the machine hits both
// alike. A disturbance only ever adds time, so extra turns are taken while the ratio of the
// challenger's time to the incumbent's is a little above `hoped_ratio`.
Comparison time_whole_calls(Benchmark& incumbent, Benchmark& challenger,
                            std::span<const WeightedCase> cases, double hoped_ratio);

// Returns the cases, followed by a copy of each with its sizes quartered. Timing both ensures that
// a gain on large calls does not slow small ones.
std::vector<WeightedCase> with_smaller(std::vector<WeightedCase> cases);

}  // namespace offblas
