#pragma once

#include <memory>

#include "heuristics/placement.hpp"

namespace offblas {

// The state of a process whose worker is ready for every precision, and that has seen no calls.
State ready_state(DeviceState& device, const HostSpeed& host, int copy_threads);

// A range of sizes that go to the device. `smallest` is the crossover.
struct OffloadedSizes {
  static constexpr Index kLargestTried = 16384;

  Index smallest = 0, largest = 0;
};

// The highest range in which a state sends task_of(size) to the device, to within 2%.
std::optional<OffloadedSizes> offloaded_sizes(
    const State& state, const std::function<std::unique_ptr<Task>(Index)>& task_of);

}  // namespace offblas
