#include "heuristics/crossover.hpp"

namespace offblas {

State ready_state(DeviceState& device, const HostSpeed& host, int copy_threads) {
  // Mark as built the OpenCL programs that WorkerSupervisor::build would make if no build failed.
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
  // The next smaller size to try: `size` less one `steps`-th of it, and at least one less.
  const auto below = [](Index size, Index steps) {
    return size - std::max<Index>(1, size / steps);
  };
  // Walk down to the first size that is offloaded, since the largest calls may not fit on a device
  // that wins at smaller ones. Each size that does not fit costs many dry runs of a LAPACK routine,
  // so the steps are long, and bisection refines the result.
  Index size = OffloadedSizes::kLargestTried, too_large = size;
  for (; size > 0 && !is_offloaded(size); size = below(size, 8)) too_large = size;
  if (size == 0) return std::nullopt;
  while (size < below(too_large, 64)) {
    const Index middle = (size + too_large) / 2;
    (is_offloaded(middle) ? size : too_large) = middle;
  }
  OffloadedSizes sizes{.smallest = size, .largest = size};
  // Padding to whole tiles makes the predicted times jagged, so the smallest offloaded size is
  // found by walking down in short steps, and not by bisection.
  for (; size > 0 && is_offloaded(size); size = below(size, 64)) sizes.smallest = size;
  return sizes;
}

}  // namespace offblas
