#pragma once

#include <array>
#include <optional>

#include "kernels/packed_layout.hpp"
#include "problem/problem.hpp"
#include "tuning_db/device_info.hpp"

namespace offblas {

// Device memory is four allocations, each reused in a circle.
enum class Pool : std::uint8_t { staging, left, right, result };
inline constexpr std::size_t kPoolCount = 4;
using PoolBytes = std::array<Index, kPoolCount>;

constexpr std::size_t index_of(Pool pool) { return static_cast<std::size_t>(pool); }

// Every region of a pool, and every transfer, starts at a multiple of this.
inline constexpr Index kAlignment = 256;

struct MemoryLimits {
  Index total = 0;
  Index largest_allocation = 0;
};

MemoryLimits memory_limits(const DeviceInfo& device, std::optional<Index> user_cap);

// How a problem is cut. The device holds one block of block_m x block_n x block_k at a time, while
// the next arrives. A block's factors are uploaded in panels, and each new panel is multiplied with
// all that came before it, in strips of the result no longer than `strip_length`.
struct TilePlan {
  KernelParameters kernel;
  Index block_m = 0, block_n = 0, block_k = 0;
  Index panel_m = 0, panel_n = 0;
  Index strip_length = 0;
  Index result_block_bytes = 0;  // All the strips of one block.
  PoolBytes pool_bytes{};
  double link_bytes = 0;  // Both directions together.
  double launches = 0;    // Of the multiply, roughly.
};

// The plan with the least traffic that fits; nothing when not even one tile does.
std::optional<TilePlan> plan_tiles(const Problem& problem, const KernelParameters& kernel,
                                   Index run_bytes, const MemoryLimits& limits);

}  // namespace offblas
