#pragma once

#include "offload/device_blas/device_session.hpp"
#include "tuner/budget.hpp"
#include "tuner/shapes.hpp"

namespace offblas {

// Where benchmarks are set up.
struct TuningTarget {
  Settings settings;
  std::size_t device_index;
  DeviceState device;  // Its kernels and pipeline follow what the tuner finds.
  int copy_threads;
  Budget& budget;

  // Candidates' binaries stay out of the real cache.
  std::string scratch_cache() const {
    return settings.cache_folder.empty() ? "" : settings.cache_folder + "/candidates";
  }
};

struct Setup {
  Precision precision;
  KernelParameters kernel;
  PipelineParameters pipeline;
};

// One setup in a worker of its own, under deadlines and a memory limit. Every member throws the
// reason if the worker fails or a result is wrong.
class Benchmark {
 public:
  Benchmark(const TuningTarget& target, const Setup& setup, bool is_candidate);

  DeviceSession& session() { return *session_; }
  const Budget& budget() const { return budget_; }

  // Operations a second, on operands that are on the device.
  double kernel_rate(std::span<const WeightedCase> cases);

  // Every family, at sizes around the kernel's tiles.
  void check_awkward_sizes();

  // Builds the kernels of the factorisations, and times a panel. `rates` explain the rest of its
  // time. Nothing if memory is too short.
  std::optional<Seconds> column_seconds(Profile rates, int copy_threads);

 private:
  Setup setup_;
  const Budget& budget_;
  std::unique_ptr<DeviceSession> session_;
};

// Mean times of whole calls, weighted and geometric.
struct Comparison {
  Seconds incumbent, challenger;

  double ratio() const { return challenger / incumbent; }
};

// Times both in turn, so that a busy spell hits them alike. It takes more turns while the ratio is
// above `hoped`, since a disturbance only ever adds time.
Comparison time_whole_calls(Benchmark& incumbent, Benchmark& challenger,
                            std::span<const WeightedCase> cases, double hoped);

// The cases, and each with its sizes quartered: a gain on large calls must not cost the small.
std::vector<WeightedCase> with_smaller(std::vector<WeightedCase> cases);

}  // namespace offblas
