#include "heuristics/blocking.hpp"

#include <bit>

namespace offblas {
namespace {

constexpr Index kMinColumns = 2 * kLeafColumns;
constexpr Index kMaxEarlyBlocks = 16;

// The strips that are under way each have a workspace for their multiplies, and so has the critical
// path. Together those may take a quarter of the memory.
constexpr Index kWorkspaces = kLaunchesInFlight + 1;
constexpr Index kStripElements = Index{32} << 20;
constexpr Index kWidestStrip = 16384;
constexpr Index kLongestSide = Index{1} << 28;  // Keeps every index in a kernel within an int.

Index power_of_two_below(Index value) {
  return static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(value)));
}

// Deep enough that the multiply's time does not go into reading and writing its result. The steps
// within a block grow with it, and only in a large matrix do the updates hide that. A triangle's
// are short, and there it is the number of launches that counts.
// On a GPU a small matrix spends all its time on launches, so its blocks stay wide.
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

// A good device factorises about a third of the columns in the time of the upload.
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
  const Index largest_workspace =
      std::min(limits.total / 4, limits.largest_allocation) / kWorkspaces / kAlignment * kAlignment;
  const Index partials_bytes = limits.units.count * tile_bytes(kernel, matrix.precision);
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
    const bool is_least = block == kMinColumns && strip == kMinColumns;
    const double launch_flops = term_flops * static_cast<double>(block * std::max(strip, block));
    for (const Index early : {early_blocks_for(length, block), Index{1}}) {
      blocking.early_blocks = early;
      if ((is_least || launch_flops <= limits.launch_flops) && limits.allow(pools_for(blocking)))
        return blocking;
      if (early == 1) break;
    }
    // Narrower blocks would not repay emulation.
    if (limits.emulation && (is_least || (launch_flops <= limits.launch_flops && strip <= block))) {
      DeviceLimits native = limits;
      native.emulation.reset();
      return choose_blocking(matrix, kernel, native, pools_for);
    }
    if (is_least) return std::nullopt;
  }
}

}  // namespace offblas
