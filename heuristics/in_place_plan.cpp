#include "heuristics/tile_plan.hpp"

namespace offblas {
namespace {

constexpr Index kWidestBlock = 16384;
constexpr Index kLongestSubblockBytes = 8192;
constexpr Index kLargestTriangle = Index{1} << 20;  // Keeps every index in a kernel within an int.

// With `slack` subblocks in each circle, copying can run that far ahead of the device.
TilePlan plan_with(const Problem& problem, const KernelParameters& kernel, Index subblock,
                   Index block_n, Index slack) {
  const Index m = problem.m();
  const Index subblocks = ceil_div(m, subblock);
  const Index blocks = ceil_div(problem.n(), block_n);
  const auto raw = [&](Index cols) {
    return round_up(subblock * cols * element_bytes(problem.precision()), kAlignment);
  };
  const auto packed = [&](Operand operand, Index rows) {
    return round_up(PackedLayout{kernel, problem.precision(), operand}.bytes(rows, m), kAlignment);
  };
  TilePlan plan{kernel, m, block_n, m, subblock, block_n};
  plan.keeps_triangle = blocks > 1 && slack > 1;
  const Index in_flight = std::min(slack, subblocks * blocks);
  plan.pool_bytes = {
      std::min(slack, 2 * subblocks * blocks) * raw(std::max(m, block_n)),
      plan.keeps_triangle ? packed(Operand::left, m) : in_flight * packed(Operand::left, subblock),
      std::min<Index>({2, slack, blocks}) * packed(Operand::right, block_n),
      in_flight * raw(block_n)};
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
  // Four subblocks let copying overlap computing, but a thin subblock would leave a GPU mostly
  // idle.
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
    // Narrower blocks would upload the triangle too often; halving the triangle is better.
    if (block_n <= granule) return std::nullopt;
  }
}

}  // namespace offblas
