#include "offload/device_blas/composition/composed_routine.hpp"

namespace offblas {

std::optional<DevicePlan> plan_of_parts(std::span<const Task* const> parts, double operand_bytes,
                                        const DeviceState& device, int copy_threads) {
  std::optional<DevicePlan> all;
  for (const Task* part : parts) {
    if (part->work().front().flops == 0) continue;
    const std::optional<DevicePlan> plan = part->plan(device, copy_threads);
    if (!plan) return std::nullopt;
    if (!all) {
      all = plan;
      continue;
    }
    // The parts run one after another, so their times add up, but their memory does not.
    all->device_bytes = std::max(all->device_bytes, plan->device_bytes);
    for (const auto field : {&DeviceTime::bytes_up, &DeviceTime::bytes_down, &DeviceTime::copying,
                             &DeviceTime::computing, &DeviceTime::total})
      all->time.*field += plan->time.*field;
  }
  if (!all) return std::nullopt;
  const Seconds passes = operand_bytes / upload_rate(&device.profile, copy_threads);
  all->time.copying += passes;
  all->time.total += passes;
  return all;
}

}  // namespace offblas
