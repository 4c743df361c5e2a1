#include "heuristics/tile_plan.hpp"

#include <cmath>
#include <numeric>

namespace offblas {

Index total_of(const PoolBytes& bytes) {
  return std::accumulate(bytes.begin(), bytes.end(), Index{0});
}

bool DeviceLimits::allow(const PoolBytes& bytes) const {
  return total_of(bytes) <= total && std::ranges::max(bytes) <= largest_allocation;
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

namespace {

// Plans a problem for the device's own floating-point arithmetic, with workspace for split-K if
// that still fits.
std::optional<TilePlan> plan_native(const Problem& problem, const KernelParameters& kernel,
                                    Index run_bytes, const DeviceLimits& limits) {
  auto plan =
      (problem.is_in_place() ? plan_in_place : plan_product)(problem, kernel, run_bytes, limits);
  // A batch needs no split-K, since its items fill the device together.
  if (!plan || problem.count > 1 || !kernel.computes()) return plan;
  PoolBytes pools = plan->pool_bytes;
  pools[index_of(Pool::partials)] =
      partials_bytes({kernel, problem.precision(), Operand::left}, plan->block_k, limits.units);
  if (limits.allow(pools)) {
    plan->pool_bytes = pools;
    plan->units = limits.units;
  }
  return plan;
}

// Plans a problem whose fp64 multiplies are emulated on the int8 units. Returns nothing if that
// does not fit or does not pay. Each emulated multiply converts both of its operands to integers,
// so the subblocks are wider than in a native plan.
std::optional<TilePlan> plan_emulated(const Problem& problem, const KernelParameters& kernel,
                                      Index run_bytes, DeviceLimits limits, Emulation emulation) {
  // Two workspaces let one multiply fill the gaps between the launches of another. But that gains
  // less than cutting a multiply costs, so a multiply that needs the memory of both gets it.
  constexpr Index kWorkspaces = 2;
  const Precision precision = problem.precision();
  // The product planner cuts k until a multiply of 2 x 2 subblocks fits in one launch. With
  // subblocks of this side, that leaves k about as long as the side.
  const double launch_terms = limits.launch_flops / static_cast<double>(flops_per_term(precision));
  const Index subblock =
      std::clamp<Index>(static_cast<Index>(std::cbrt(launch_terms / 4)), 2048, 8192);
  const Index share =
      std::min(limits.total / 4, limits.largest_allocation) / kWorkspaces / kAlignment * kAlignment;
  const Index all = kWorkspaces * share;
  limits.total -= all;
  auto plan = plan_native(problem, kernel, std::max(run_bytes, subblock * element_bytes(precision)),
                          limits);
  if (!plan) return std::nullopt;
  const ProductSizes strip = plan->strip();
  const Index by_rows = round_up(emulation.bytes(precision, strip), kAlignment);
  const Index by_cols = emulation.bytes(precision, {plan->block_m, plan->subblock_n, strip.k});
  emulation.room = by_rows > share && by_rows <= all
                       ? by_rows
                       : std::min(share, round_up(std::max(by_rows, by_cols), kAlignment));
  if (!emulation.parts_of(precision, strip, kernel.granule())) return std::nullopt;
  Index& partials = plan->pool_bytes[index_of(Pool::partials)];
  partials = std::max(partials, std::min(all, kWorkspaces * emulation.room));
  plan->emulation = emulation;
  return plan;
}

}  // namespace

std::optional<TilePlan> plan_tiles(const Problem& problem, const KernelParameters& kernel,
                                   Index run_bytes, const DeviceLimits& limits) {
  if (limits.emulation) {
    if (auto plan = plan_emulated(problem, kernel, run_bytes, limits, *limits.emulation))
      return plan;
  }
  return kernel.computes() ? plan_native(problem, kernel, run_bytes, limits) : std::nullopt;
}

}  // namespace offblas
