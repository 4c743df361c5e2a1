#include "heuristics/task.hpp"

namespace offblas {
namespace {

// Display watchdogs allow two seconds or more, and the rate is only an estimate.
constexpr Seconds kLongestLaunch = 0.2;

}  // namespace

const KernelParameters& DeviceState::kernel(Precision precision) const {
  const auto& built = kernels[index_of(precision)];
  return built ? *built : profile.precisions[index_of(precision)].kernels.front();
}

DeviceLimits DeviceState::limits_for(Precision precision) const {
  DeviceLimits all = limits;
  all.units = units(precision);
  all.longest_line_bytes = profile.pipeline.ring_bytes / 2;
  all.launch_flops =
      std::min(all.launch_flops,
               kLongestLaunch * static_cast<double>(all.units.count) * all.units.flops_rate);
  return all;
}

std::optional<DevicePlan> plan_streamed(Job job, const DeviceState& device, int copy_threads) {
  const Precision precision = job.front().precision();
  DevicePlan plan{device.kernel(precision)};
  for (const Problem& problem : job) {
    const auto tiles = problem.is_degenerate()
                           ? TilePlan{}
                           : plan_tiles(problem, plan.kernel, device.profile.pipeline.run_bytes,
                                        device.limits_for(precision));
    if (!tiles) return std::nullopt;
    plan.device_bytes = std::max(plan.device_bytes, total_of(tiles->pool_bytes));
    plan.tiles.push_back(*tiles);
  }
  plan.time = streamed_time(job, plan.tiles, device.profile, device.info, copy_threads);
  return plan;
}

}  // namespace offblas
