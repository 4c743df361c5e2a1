#include "heuristics/tile_plan.hpp"

namespace offblas {
namespace {

constexpr Index kWidestBlock = 16384;  // The most columns of B in one block of a trmm or trsm.
constexpr Index kLongestSubblockBytes = 8192;  // Limits a subblock's rows times the element size.

// The largest order of the triangle. The limit keeps every index in a kernel within an int.
constexpr Index kLargestTriangle = Index{1} << 20;

// The plan of a trmm or trsm that takes `subblock` rows of the triangle and `block_n` columns of B
// at a time. Each circular pool of device memory holds up to `slack` subblocks, so transfers can
// run that far ahead of the kernels.
TilePlan plan_with(const Problem& problem, const KernelParameters& kernel, Index subblock,
                   Index block_n, Index slack) {
  const Index m = problem.m();
  const Index subblocks = ceil_div(m, subblock);
  const Index blocks = ceil_div(problem.n(), block_n);
  const auto unpacked = [&](Index cols) {
    return round_up(subblock * cols * element_bytes(problem.precision()), kAlignment);
  };
  const auto packed = [&](Operand operand, Index rows) {
    return round_up(PackedLayout{kernel, problem.precision(), operand}.bytes(rows, m), kAlignment);
  };
  TilePlan plan{.kernel = kernel, .block_m = m, .block_n = block_n, .block_k = m};
  plan.subblock_m = subblock;
  plan.subblock_n = block_n;
  plan.keeps_triangle = blocks > 1 && slack > 1;
  const Index in_flight = std::min(slack, subblocks * blocks);
  // In the order of Pool: uploads, the packed triangle, packed columns of B, and results.
  plan.pool_bytes = {
      std::min(slack, 2 * subblocks * blocks) * unpacked(std::max(m, block_n)),
      plan.keeps_triangle ? packed(Operand::left, m) : in_flight * packed(Operand::left, subblock),
      std::min<Index>({2, slack, blocks}) * packed(Operand::right, block_n),
      in_flight * unpacked(block_n)};
  const auto triangle_uploads = static_cast<double>(plan.keeps_triangle ? 1 : blocks);
  plan.link_bytes = triangle_uploads * problem.a.stored_bytes() + 2 * problem.c.stored_bytes();
  plan.launches = static_cast<double>(blocks * 2 * ceil_div(m, kernel.granule()));
  return plan;
}

}  // namespace

std::optional<TilePlan> plan_in_place(const Problem& problem, const KernelParameters& kernel,
                                      Index run_bytes, const DeviceLimits& limits) {
  if (problem.m() > kLargestTriangle) return std::nullopt;
  const Index granule = kernel.granule();
  const Index run = std::min(run_bytes, kLongestSubblockBytes) / element_bytes(problem.precision());
  // Cut the triangle into four subblocks of rows, so that transfers overlap kernels. On a GPU aim
  // for at least 256 rows each, since a thinner subblock would leave it mostly idle.
  const Index wanted = std::max<Index>(problem.m() / 4, limits.is_cpu ? 0 : 256);
  const Index widest_subblock = std::max(granule, std::min(run, wanted) / granule * granule);
  const auto column_flops =
      static_cast<double>(flops_per_term(problem.precision()) * widest_subblock * problem.m());
  const Index widest_block =
      std::clamp(static_cast<Index>(limits.launch_flops / column_flops), granule, kWidestBlock);
  for (Index blocks = ceil_div(problem.n(), widest_block);; blocks *= 2) {
    const Index block_n = ceil_div(problem.n(), blocks);
    for (const auto& [subblock, slack] : {std::pair<Index, Index>{widest_subblock, 8},
                                          {widest_subblock, 2},
                                          {granule, 2},
                                          {granule, 1}}) {
      const TilePlan plan =
          plan_with(problem, kernel, std::min(subblock, problem.m()), block_n, slack);
      if (limits.allow(plan.pool_bytes)) return plan;
    }
    // Give up, since still narrower blocks of columns would upload the triangle too often. The
    // caller does better by splitting the triangle into halves.
    if (block_n <= granule) return std::nullopt;
  }
}

}  // namespace offblas
