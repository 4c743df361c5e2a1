#pragma once

#include <array>
#include <optional>

#include "heuristics/emulation.hpp"
#include "heuristics/split_k.hpp"
#include "problem/problem.hpp"
#include "tuning_db/device_info.hpp"

namespace offblas {

// The five buffers into which a process's device memory is divided, each reused circularly. They
// hold data as it is uploaded, the packed left operand, the packed right operand, results, and the
// workspace for split-K partial sums and fp64 emulation.
enum class Pool : std::uint8_t { staging, left, right, result, partials };
inline constexpr std::size_t kPoolCount = 5;
using PoolBytes = std::array<Index, kPoolCount>;  // A size for each buffer, indexed by Pool.

Index total_of(const PoolBytes& bytes);

constexpr std::size_t index_of(Pool pool) { return static_cast<std::size_t>(pool); }

// Beside those five, a process may have this many buffers that each hold one resident matrix. They
// are numbered by slot, and their values of Pool follow the named ones.
inline constexpr std::size_t kResidentSlots = 16, kBufferCount = kPoolCount + kResidentSlots;
constexpr Pool pool_of_slot(std::size_t slot) { return static_cast<Pool>(kPoolCount + slot); }

// Every region of a device buffer, and every transfer, starts at a multiple of this many bytes.
inline constexpr Index kAlignment = 256;

// What a plan for one device must stay within.
struct DeviceLimits {
  Index total = 0;               // The device memory that this process may use, in bytes.
  Index largest_allocation = 0;  // The largest single OpenCL buffer, in bytes.
  // The most flops in one kernel launch, since a display's watchdog kills a kernel that runs for
  // long.
  double launch_flops = 1e18;
  ComputeUnits units{};
  // The longest row or column of a result that can be written back to the caller's memory either
  // whole or not at all.
  Index longest_line_bytes = INT64_MAX;
  // Set if fp64 may be emulated on the int8 units. The planner fills in its workspace size, `room`.
  std::optional<Emulation> emulation{};
  bool is_cpu = false;  // A CPU's kernel launches are cheap beside its arithmetic; a GPU's are not.

  // Whether buffers of these sizes fit, both one by one and together.
  bool allow(const PoolBytes& bytes) const;
  bool operator==(const DeviceLimits&) const = default;
};

// The sizes that the device buffers should have for a call that needs `needed`. No buffer shrinks
// below its `present` size, which spares later calls a reallocation, unless their sum would then
// exceed `total_limit`.
PoolBytes grown(const PoolBytes& present, const PoolBytes& needed, Index total_limit);

// The most memory used on a device that shares the host's memory, such as an integrated GPU. There
// it adds to the program's own memory use, which offblas keeps small.
inline constexpr Index kMaxSharedBytes = Index{128} << 20;

// The bytes of a device's memory that all offblas processes together may take.
Index usable_memory(const DeviceInfo& device);

// The limits on one process's device memory. The `ranks` MPI processes that use the device get
// equal shares, unless the user has set `user_cap`, in bytes.
DeviceLimits memory_limits(const DeviceInfo& device, std::optional<Index> user_cap, int ranks = 1);

// How a BLAS problem is cut up to stream through the device. The device works on one block of
// block_m x block_n x block_k at a time, while the next is uploaded. A block's operands are
// uploaded in subblocks: `subblock_m` rows of A, or `subblock_n` columns of B. Each new subblock is
// multiplied with all earlier ones of the other operand, which gives a strip of C.
struct TilePlan {
  KernelParameters kernel;
  Index block_m = 0, block_n = 0, block_k = 0;
  Index subblock_m = 0, subblock_n = 0;
  Index strip_length = 0;  // The most rows or columns of a strip of C that one multiply computes.
  Index result_block_bytes = 0;  // The device memory for one whole block of C.
  // For trmm and trsm: the triangle is uploaded once and stays on the device for all blocks of
  // columns.
  bool keeps_triangle = false;
  ComputeUnits units{};                  // For split-K. Empty if the plan does not use split-K.
  PoolBytes pool_bytes{};                // The size that each device buffer must have.
  double link_bytes = 0;                 // Uploads and downloads together.
  double launches = 0;                   // Roughly how many arithmetic kernels are launched.
  std::optional<Emulation> emulation{};  // Set if fp64 multiplies may run on the int8 units.

  // Set for a thin call, which multiplies or solves a few vectors with a resident matrix and packs
  // nothing. It says which operand that matrix is.
  std::optional<Operand> thin_with{};

  // Roughly the sizes of the plan's largest single multiply.
  ProductSizes strip() const {
    return {subblock_m, strip_length > 0 ? std::min(block_n, strip_length) : block_n, block_k};
  }
};

// Returns the plan with the least traffic that fits within `limits`. Returns nothing if not even
// one tile fits or, for trmm and trsm, one subblock of the triangle's rows. `run_bytes` is the
// preferred length of a subblock's contiguous rows or columns in host memory.
std::optional<TilePlan> plan_tiles(const Problem& problem, const KernelParameters& kernel,
                                   Index run_bytes, const DeviceLimits& limits);

// The two planners behind plan_tiles, for matrix products and for the in-place routines trmm and
// trsm. Neither reserves workspace for split-K or emulation.
std::optional<TilePlan> plan_product(const Problem& problem, const KernelParameters& kernel,
                                     Index run_bytes, const DeviceLimits& limits);
std::optional<TilePlan> plan_in_place(const Problem& problem, const KernelParameters& kernel,
                                      Index run_bytes, const DeviceLimits& limits);

}  // namespace offblas
