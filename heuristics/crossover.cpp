#include "heuristics/crossover.hpp"

namespace offblas {

State ready_state(DeviceState& device, const HostSpeed& host, int copy_threads) {
  // These are the programs that WorkerSupervisor::build makes, if none of them fails.
  for (const Precision precision : kPrecisions) {
    const std::size_t index = index_of(precision);
    const auto& kernels = device.profile.precisions[index].kernels;
    if (!kernels.empty()) device.kernels[index] = kernels.front();
    if (device.wants_emulation(precision))
      device.int8_kernels[index] = device.profile.emulation.kernels.front();
    device.built_programs[index].set();
  }
  return {.copy_threads = copy_threads,
          .host = host,
          .device = &device,
          .worker = WorkerState::running};
}

std::optional<OffloadedSizes> offloaded_sizes(
    const State& state, const std::function<std::unique_ptr<Task>(Index)>& task_of) {
  const auto is_offloaded = [&](Index size) {
    return place(*task_of(size), state).backend == Backend::device;
  };
  const auto below = [](Index size, Index steps) {
    return size - std::max<Index>(1, size / steps);
  };
  // The largest calls may not fit on a device that wins at smaller ones. Finding that out takes
  // many dry runs of a LAPACK routine, so these steps are long.
  Index size = OffloadedSizes::kLargestTried, too_large = size;
  for (; size > 0 && !is_offloaded(size); size = below(size, 8)) too_large = size;
  if (size == 0) return std::nullopt;
  while (size < below(too_large, 64)) {
    const Index middle = (size + too_large) / 2;
    (is_offloaded(middle) ? size : too_large) = middle;
  }
  OffloadedSizes sizes{.smallest = size, .largest = size};
  // Padding makes the times jagged, so the crossover is found by walking down, not by bisecting.
  for (; size > 0 && is_offloaded(size); size = below(size, 64)) sizes.smallest = size;
  return sizes;
}

}  // namespace offblas
