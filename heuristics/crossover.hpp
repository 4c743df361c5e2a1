#pragma once

#include <memory>

#include "heuristics/placement.hpp"

namespace offblas {

// The State of an imagined process whose worker is running with all kernels built, and which has
// made no calls yet. It marks the kernels as built in `device`, which must outlive the result.
State ready_state(DeviceState& device, const HostSpeed& host, int copy_threads);

// A range of matrix sizes at which calls go to the device. `smallest` is the crossover, the size
// from which the device beats the host.
struct OffloadedSizes {
  static constexpr Index kLargestTried = 16384;  // offloaded_sizes looks no higher than this.

  Index smallest = 0, largest = 0;
};

// Finds, to within 2%, the highest range of sizes for which the call `task_of(size)` would be
// placed on the device in this state. Returns nothing if it finds no such size.
std::optional<OffloadedSizes> offloaded_sizes(
    const State& state, const std::function<std::unique_ptr<Task>(Index)>& task_of);

}  // namespace offblas
