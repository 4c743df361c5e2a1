#include "heuristics/tile_plan.hpp"

#include <numeric>

namespace offblas {

Index total_of(const PoolBytes& bytes) {
  return std::accumulate(bytes.begin(), bytes.end(), Index{0});
}

bool DeviceLimits::allow(const PoolBytes& bytes) const {
  return total_of(bytes) <= total &&
         *std::max_element(bytes.begin(), bytes.end()) <= largest_allocation;
}

PoolBytes grown(const PoolBytes& present, const PoolBytes& needed, Index total_limit) {
  PoolBytes larger{};
  for (std::size_t pool = 0; pool < kPoolCount; ++pool)
    larger[pool] = std::max(present[pool], needed[pool]);
  return total_of(larger) <= total_limit ? larger : needed;
}

Index usable_memory(const DeviceInfo& device) {
  return device.memory_bytes / 4 * (device.shares_host_memory ? 2 : 3);
}

DeviceLimits memory_limits(const DeviceInfo& device, std::optional<Index> user_cap, int ranks) {
  const Index usable = usable_memory(device);
  const Index most = device.shares_host_memory ? std::min(kMaxSharedBytes, usable) : usable;
  return {std::min(most, user_cap.value_or(usable / ranks)), device.largest_allocation};
}

std::optional<TilePlan> plan_tiles(const Problem& problem, const KernelParameters& kernel,
                                   Index run_bytes, const DeviceLimits& limits) {
  auto plan =
      (problem.is_in_place() ? plan_in_place : plan_product)(problem, kernel, run_bytes, limits);
  // The items of a batch fill the device together.
  if (!plan || problem.count > 1) return plan;
  PoolBytes pools = plan->pool_bytes;
  pools[index_of(Pool::partials)] =
      partials_bytes({kernel, problem.precision(), Operand::left}, plan->block_k, limits.units);
  if (limits.allow(pools)) {
    plan->pool_bytes = pools;
    plan->units = limits.units;
  }
  return plan;
}

}  // namespace offblas
