#include "heuristics/factorisation_plan.hpp"

#include <bit>

#include "kernels/panel_notes.hpp"

namespace offblas {
namespace {

constexpr Index kLeastBlockColumns = 2 * kLeafColumns;
constexpr Index kStripElements = Index{16} << 20;
constexpr Index kLongestSide = Index{1} << 28;  // Keeps every index in a kernel within an int.
constexpr Index kMostSampleBytes = Index{16} << 20;
constexpr Index kStagedParts = 4;
constexpr Index kUsualSplit = 16;

Index power_of_two_below(Index value) {
  return static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(value)));
}

TilePlan plan_with(const Problem& problem, const KernelParameters& kernel, Index block,
                   Index strip) {
  TilePlan plan{kernel, problem.m(), block, problem.m()};
  plan.panel_n = std::clamp(block / 2, kLeastBlockColumns, kWidestPanel);
  plan.strip_length = strip;
  // Parts of a triangle are rectangles, and wide ones would carry much of the other triangle.
  plan.panel_m = problem.operation == Operation::cholesky ? std::min(strip / 2, block) : strip / 8;
  const FactorisationMemory memory(problem, plan);
  constexpr Index kBlocks = FactorisationMemory::kBlockSlots;
  constexpr Index kStrips = FactorisationMemory::kStripSlots;
  plan.pool_bytes = {
      kStagedParts * memory.staged, kBlocks * (memory.triangle + memory.below + memory.adjoint),
      kStrips * (memory.known + memory.columns),
      memory.matrix + memory.notes + kBlocks * memory.gram + kStrips * memory.products};
  plan.link_bytes = 2 * problem.c.stored_bytes();
  // An update takes a solve's steps and a few more. In a QR, so does each part of two projections.
  const Index length = problem.diagonal_length();
  const Index projecting = problem.operation == Operation::qr
                               ? 2 + 4 * ceil_div(problem.m(), kLongestProjection * kUsualSplit)
                               : 0;
  const auto steps = [&](Index width) {
    return 2 * ceil_div(width, kernel.granule()) + 2 + projecting;
  };
  // The next panel waits for those at each level of halving. Strips run side by side.
  Index launches = steps(block) * (length / block) * (problem.n() / strip) / 8;
  for (Index width = plan.panel_n; width <= block; width *= 2)
    launches += steps(width) * ceil_div(length, std::min(2 * width, block));
  plan.launches = static_cast<double>(launches);
  return plan;
}

}  // namespace

Index sampled_lines(const Problem& problem) {
  const Index line_bytes = (problem.m() + problem.n()) * element_bytes(problem.precision());
  const Index wanted = std::clamp<Index>(problem.diagonal_length() / 64, 4,
                                         problem.operation == Operation::qr ? 8 : 16);
  return std::clamp<Index>(kMostSampleBytes / line_bytes, 1, wanted);
}

FactorisationMemory::FactorisationMemory(const Problem& problem, const TilePlan& plan)
    : ld(round_up(problem.m(), 16)) {
  const auto dense = [&](Index rows, Index cols) {
    return round_up(rows * cols * element_bytes(problem.precision()), kAlignment);
  };
  const auto packed = [&](Factor factor, Index rows, Index depth) {
    return round_up(PackedLayout{plan.kernel, problem.precision(), factor}.bytes(rows, depth),
                    kAlignment);
  };
  const Index m = problem.m(), n = problem.n(), block = plan.block_n;
  const Index strip = std::max(block, std::min(plan.strip_length, n));
  matrix = dense(ld, n);
  notes = dense(notes_per_column(problem.operation), problem.diagonal_length());
  staged = dense(m, std::max(std::min(plan.panel_m, n), sampled_lines(problem)));
  triangle = packed(Factor::left, block, block);
  below = packed(Factor::left, m, block);
  known = packed(Factor::right, strip, block);
  if (problem.operation == Operation::cholesky) {
    known = std::max(known, packed(Factor::right, m, plan.panel_n));
  } else if (problem.operation == Operation::qr) {
    adjoint = packed(Factor::left, block, m);
    gram = dense(block, block);
    columns = packed(Factor::right, strip, m);
    products = dense(block, strip);
  }
}

std::optional<TilePlan> plan_factorisation(const Problem& problem, const KernelParameters& kernel,
                                           const DeviceLimits& limits) {
  const Index m = problem.m();
  if (std::max(m, problem.n()) > kLongestSide ||
      m * element_bytes(problem.precision()) > limits.longest_line_bytes) {
    return std::nullopt;
  }
  Index block = std::clamp(power_of_two_below(problem.diagonal_length() / 4), kLeastBlockColumns,
                           kMostBlockColumns);
  // A strip of a triangle computes the whole square on its diagonal.
  const Index widest = problem.operation == Operation::cholesky ? m / 8 : 16384;
  Index strip = std::max({power_of_two_below(std::min(kStripElements / m, widest)),
                          kernel.granule(), kLeastBlockColumns});
  const auto term_flops = static_cast<double>(flops_per_term(problem.precision()) * m);
  for (;; (strip > block ? strip : block) /= 2) {
    const TilePlan plan = plan_with(problem, kernel, block, strip);
    const bool is_least = block == kLeastBlockColumns && strip == kLeastBlockColumns;
    const double launch_flops = term_flops * static_cast<double>(block * std::max(strip, block));
    if (limits.allow(plan.pool_bytes) && (is_least || launch_flops <= limits.launch_flops))
      return plan;
    if (is_least) return std::nullopt;
  }
}

}  // namespace offblas
