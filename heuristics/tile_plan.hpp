#pragma once

#include <array>
#include <optional>

#include "heuristics/emulation.hpp"
#include "heuristics/split_k.hpp"
#include "problem/problem.hpp"
#include "tuning_db/device_info.hpp"

namespace offblas {

// Device memory is five allocations, each reused in a circle.
enum class Pool : std::uint8_t { staging, left, right, result, partials };
inline constexpr std::size_t kPoolCount = 5;
using PoolBytes = std::array<Index, kPoolCount>;

Index total_of(const PoolBytes& bytes);

constexpr std::size_t index_of(Pool pool) { return static_cast<std::size_t>(pool); }

// Every region of a pool, and every transfer, starts at a multiple of this.
inline constexpr Index kAlignment = 256;

struct DeviceLimits {
  Index total = 0;  // Bytes of memory.
  Index largest_allocation = 0;
  double launch_flops = 1e18;  // A display's watchdog ends a kernel that runs for long.
  ComputeUnits units{};
  Index longest_line_bytes = INT64_MAX;  // That a copy thread can write whole or not at all.
  std::optional<Emulation> emulation{};  // A plan gives it room.
  bool is_cpu = false;  // A CPU's kernel launches are cheap beside its arithmetic; a GPU's are not.

  bool allow(const PoolBytes& bytes) const;
  bool operator==(const DeviceLimits&) const = default;
};

// Pools only grow, which spares later work the allocation, until that would break the limit.
PoolBytes grown(const PoolBytes& present, const PoolBytes& needed, Index total_limit);

// Where device memory is host memory, it counts against what the library may add to a program.
inline constexpr Index kMaxSharedBytes = Index{128} << 20;

// What all processes together may take of a device.
Index usable_memory(const DeviceInfo& device);

// Ranks get equal shares, unless the user says otherwise.
DeviceLimits memory_limits(const DeviceInfo& device, std::optional<Index> user_cap, int ranks = 1);

// How a problem is cut. The device holds one block of block_m x block_n x block_k at a time, while
// the next arrives. A block's operands are uploaded in subblocks, and each new subblock is
// multiplied with all that came before it, in strips of the result no longer than `strip_length`.
struct TilePlan {
  KernelParameters kernel;
  Index block_m = 0, block_n = 0, block_k = 0;
  Index subblock_m = 0, subblock_n = 0;
  Index strip_length = 0;
  Index result_block_bytes = 0;  // All the strips of one block.
  bool keeps_triangle = false;   // In place: it stays on the device for every block of columns.
  ComputeUnits units{};          // For splitting the depth, if memory allows that.
  PoolBytes pool_bytes{};
  double link_bytes = 0;  // Both directions together.
  double launches = 0;    // Of the arithmetic kernels, roughly.
  std::optional<Emulation> emulation{};

  // Of its largest multiply, roughly.
  ProductSizes strip() const {
    return {subblock_m, strip_length > 0 ? std::min(block_n, strip_length) : block_n, block_k};
  }
};

// The plan with the least traffic that fits. Nothing when not even one tile does or, in place, one
// subblock of the triangle.
std::optional<TilePlan> plan_tiles(const Problem& problem, const KernelParameters& kernel,
                                   Index run_bytes, const DeviceLimits& limits);

// Its two cases.
std::optional<TilePlan> plan_product(const Problem& problem, const KernelParameters& kernel,
                                     Index run_bytes, const DeviceLimits& limits);
std::optional<TilePlan> plan_in_place(const Problem& problem, const KernelParameters& kernel,
                                      Index run_bytes, const DeviceLimits& limits);

}  // namespace offblas
