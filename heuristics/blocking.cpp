#include "heuristics/blocking.hpp"

#include <bit>

namespace offblas {
namespace {

constexpr Index kMinColumns = 2 * kLeafColumns;  // The narrowest block, panel or strip.
constexpr Index kMaxEarlyBlocks = 16;            // The upper limit of Blocking::early_blocks.

// How many multiply workspaces can be in use at once: one for each strip of columns being updated,
// and one for the critical path. Together they may take a quarter of the allowed device memory.
constexpr Index kWorkspacesInUse = kLaunchesInFlight + 1;

// A strip (the columns that one multiply updates) has at most this many elements, and at most
// kWidestStrip columns.
constexpr Index kStripElements = Index{32} << 20;
constexpr Index kWidestStrip = 16384;

// The most rows or columns in a matrix. The limit keeps every index in a kernel within an int.
constexpr Index kLongestSide = Index{1} << 28;

// The largest power of two that is not above `value`.
Index power_of_two_below(Index value) {
  return static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(value)));
}

// The preferred block width for factorising `matrix`, in columns. The width is the inner dimension
// of the updates, and must be large enough that they are not bound by reading and writing their
// result. But the serial work within a block grows with the width, and only a large matrix has
// enough updates to hide it. A triangular matrix has little such work, and the number of kernel
// launches matters more, so it gets wider blocks. On a GPU a small matrix spends all its time on
// launches, so its blocks stay wide too.
Index block_for(const MatrixView& matrix, const DeviceLimits& limits) {
  const Index length = std::min(matrix.rows, matrix.cols);
  const Index narrowest = limits.is_cpu               ? kMinColumns
                          : matrix.shape.is_general() ? kUsualBlockColumns / 2
                                                      : kUsualBlockColumns;
  const Index usual = std::clamp(power_of_two_below(length / 4), narrowest, kUsualBlockColumns);
  const Index fewest_blocks = matrix.shape.is_general() ? 12 : 7;
  return std::clamp(power_of_two_below(length / fewest_blocks), usual,
                    kMaxBlockDepth / parts(matrix.precision));
}

// How many blocks to factorise while the rest of the matrix is still being uploaded. A fast device
// gets through about a third of the columns in the time of the upload.
Index early_blocks_for(Index length, Index block) {
  return std::clamp<Index>(length / 3 / block, 2, kMaxEarlyBlocks);
}

}  // namespace

Index Blocking::triangle_strip(Index order) const {
  return std::min(strip, std::max({power_of_two_below(order / 8), kernel.granule(), kMinColumns}));
}

Index Blocking::transfer_columns(const MatrixView& matrix) const {
  return matrix.shape.is_general() ? strip / 8 : std::min(triangle_strip(matrix.rows) / 2, block);
}

std::optional<Blocking> choose_blocking(
    const MatrixView& matrix, const KernelParameters& kernel, const DeviceLimits& limits,
    const std::function<PoolBytes(const Blocking&)>& pools_for) {
  const Index m = matrix.rows;
  if (std::max(m, matrix.cols) > kLongestSide ||
      m * element_bytes(matrix.precision) > limits.longest_line_bytes ||
      matrix.bytes() > std::min(limits.total, limits.largest_allocation)) {
    return std::nullopt;
  }
  const Index length = std::min(m, matrix.cols);
  Index block = block_for(matrix, limits);
  Index strip = std::max({power_of_two_below(std::min(kStripElements / m, kWidestStrip)),
                          kernel.granule(), kMinColumns});
  const auto term_flops = static_cast<double>(flops_per_term(matrix.precision) * m);
  const Index largest_workspace = std::min(limits.total / 4, limits.largest_allocation) /
                                  kWorkspacesInUse / kAlignment * kAlignment;
  const Index partials_bytes = limits.units.count * tile_bytes(kernel, matrix.precision);
  // Halve the wider of the strip and the block until both memory and launch length are within
  // limits.
  for (;; (strip > block ? strip : block) /= 2) {
    Blocking blocking{.kernel = kernel,
                      .units = limits.units,
                      .partials_bytes = partials_bytes <= largest_workspace ? partials_bytes : 0,
                      .block = block,
                      .panel = std::clamp(block / 2, kMinColumns, kWidestPanel),
                      .strip = strip,
                      .window_bytes = limits.longest_line_bytes / 2,
                      .emulation = limits.emulation};
    if (blocking.emulation) {
      blocking.emulation->room =
          std::min(largest_workspace,
                   blocking.emulation->bytes(matrix.precision, {m, std::max(strip, block), block}));
    }
    const bool is_narrowest = block == kMinColumns && strip == kMinColumns;
    const bool is_launch_short =
        term_flops * static_cast<double>(block * std::max(strip, block)) <= limits.launch_flops;
    for (const Index early : {early_blocks_for(length, block), Index{1}}) {
      blocking.early_blocks = early;
      if ((is_narrowest || is_launch_short) && limits.allow(pools_for(blocking))) return blocking;
    }
    // Emulating fp64 on the int8 units does not pay with still narrower blocks, so start again with
    // native multiplies, which need no emulation workspace.
    if (limits.emulation && (is_narrowest || (is_launch_short && strip <= block))) {
      DeviceLimits native = limits;
      native.emulation.reset();
      return choose_blocking(matrix, kernel, native, pools_for);
    }
    if (is_narrowest) return std::nullopt;
  }
}

}  // namespace offblas
