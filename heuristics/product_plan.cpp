#include "heuristics/tile_plan.hpp"

namespace offblas {
namespace {

constexpr Index kMiB = Index{1} << 20;
constexpr Index kSmallestBlock = 8;
constexpr Index kLargestBlock = Index{1} << 20;  // Keeps every index in a kernel within an int.
constexpr Index kLargestDepth = 32768;
constexpr Index kLongestStrip = 16384;
constexpr Index kSubblocksPerBlock = 4;  // Fewer leave the device idle at the start and the end.
constexpr Index kUsefulSubblockBytes = 2 * kMiB;  // Less is dominated by the cost of its commands.
constexpr Index kLongestRunBytes = kMiB / 4;  // A line of a download must fit in the smallest ring.
constexpr double kLaunchCostInBytes = 1 << 20;

// How far uploads may run ahead of packing, and results ahead of downloads.
struct Slack {
  Index staged_subblocks;
  Index result_strips;
  Index batch_items;
  Index blocks;
};
constexpr Slack kAmple{8, 16, 8, 2};
constexpr Slack kTight{2, 2, 1, 2};
constexpr Slack kNone{1, 1, 1, 1};

class Planner {
 public:
  Planner(const Problem& problem, const KernelParameters& kernel, Index run_bytes,
          double launch_flops)
      : problem_(problem),
        kernel_(kernel),
        element_(element_bytes(problem.precision())),
        run_length_(ceil_div(std::min(run_bytes, kLongestRunBytes), element_)),
        launch_terms_(static_cast<Index>(
            launch_flops / static_cast<double>(flops_per_term(problem.precision())))) {}

  // The size of each of the fewest equal parts that are at most about `most` long.
  Index even_part(Index length, Index most) const {
    const Index part = ceil_div(length, ceil_div(length, most));
    return part <= kernel_.granule() ? part : std::min(length, round_up(part, kernel_.granule()));
  }

  // A deep product is cut even when it fits, so that its multiplies overlap its uploads.
  Index deepest_block() const {
    const Index widest = std::max(problem_.m(), problem_.n());
    const Index smallest_strip =
        std::min(problem_.m(), 2 * run_length_) * std::min(problem_.n(), 2 * run_length_);
    const Index for_watchdog = std::max(kernel_.granule(), launch_terms_ / smallest_strip);
    return even_part(problem_.k(),
                     std::min(for_watchdog, std::clamp<Index>(4 * widest, 4096, kLargestDepth)));
  }

  TilePlan plan(Index block_m, Index block_n, Index block_k, Slack slack) const {
    TilePlan plan{kernel_, block_m, block_n, block_k};
    plan.subblock_m = subblock_size(block_m, block_k + block_n, block_k);
    plan.subblock_n = subblock_size(block_n, block_k + block_m, block_k);
    const Index widest_subblock = std::max(plan.subblock_m, plan.subblock_n);
    const Index longest = std::min(kLongestStrip, launch_terms_ / (widest_subblock * block_k));
    plan.strip_length = round_up(std::max(longest, widest_subblock), kernel_.granule());

    const Index row_blocks = ceil_div(problem_.m(), block_m);
    const Index col_blocks = ceil_div(problem_.n(), block_n);
    const Index slabs = ceil_div(problem_.k(), block_k);
    const Index subblocks_m = ceil_div(block_m, plan.subblock_m);
    const Index subblocks_n = ceil_div(block_n, plan.subblock_n);
    const Index blocks = row_blocks * col_blocks;
    const Index terms = problem_.terms();
    // A block is on the device twice when the next one can arrive during its work.
    const Index items = std::min(slack.batch_items, problem_.count);
    const auto copies = [&](Index successive) {
      return std::max(items, std::min(slack.blocks, successive));
    };

    const Index largest_subblock = aligned(widest_subblock * block_k);
    const Index subblocks =
        std::min(slack.staged_subblocks, terms * blocks * slabs * (subblocks_m + subblocks_n));
    plan.result_block_bytes = aligned(block_m * block_n) + subblocks_m * subblocks_n * kAlignment;
    const Index largest_strip =
        aligned(std::max(plan.subblock_m * std::min(block_n, plan.strip_length),
                         plan.subblock_n * std::min(block_m, plan.strip_length)));
    Index result_bytes = plan.result_block_bytes * copies(blocks);
    if (slabs == 1) result_bytes = std::min(result_bytes, slack.result_strips * largest_strip);
    plan.pool_bytes = {subblocks * largest_subblock * items,
                       packed(Operand::left, block_m, block_k) * copies(row_blocks * slabs),
                       packed(Operand::right, block_n, block_k) * copies(col_blocks * slabs),
                       result_bytes};

    if (blocks == 1) {
      plan.link_bytes = operand_bytes(problem_);
    } else {
      // With the whole depth on the device, an operand stays there until its block changes.
      const Index a_uploads = slabs == 1 ? 1 : col_blocks;
      const Index b_uploads = slabs == 1 && col_blocks == 1 ? 1 : row_blocks;
      const double inputs =
          times(problem_.a.bytes(), a_uploads) + times(problem_.b.bytes(), b_uploads);
      plan.link_bytes = times(problem_.count, terms) * inputs +
                        static_cast<double>(problem_.count) * problem_.c.stored_bytes();
    }
    plan.launches =
        times(blocks, slabs) * times(problem_.count, terms * (subblocks_m + subblocks_n - 1));
    return plan;
  }

 private:
  static double times(Index a, Index b) { return static_cast<double>(a) * static_cast<double>(b); }
  Index aligned(Index elements) const { return round_up(elements * element_, kAlignment); }

  Index packed(Operand operand, Index rows, Index depth) const {
    const PackedLayout layout{kernel_, problem_.precision(), operand};
    return round_up(layout.bytes(rows, layout.depth_of_terms(problem_.terms(), depth)), kAlignment);
  }

  // `traffic` is the number of elements that each row of a subblock moves over the link.
  Index subblock_size(Index block, Index traffic, Index depth) const {
    // The items of a batch overlap each other, and so do the slabs of a deep product.
    const Index subblocks =
        ceil_div(kSubblocksPerBlock, problem_.count * ceil_div(problem_.k(), depth));
    const Index for_overlap = std::min(run_length_, ceil_div(block, subblocks));
    const Index useful = ceil_div(kUsefulSubblockBytes, traffic * element_);
    const Index wanted = round_up(std::max(for_overlap, useful), kernel_.granule());
    // Equal subblocks leave no sliver at the end, whose short lines would be slow to copy.
    const Index count = std::max<Index>(1, (block + wanted / 2) / wanted);
    return std::min(block, round_up(ceil_div(block, count), kernel_.granule()));
  }

  const Problem& problem_;
  const KernelParameters& kernel_;
  Index element_;
  Index run_length_;
  Index launch_terms_;  // The most multiplications in one launch.
};

double cost(const TilePlan& plan) { return plan.link_bytes + plan.launches * kLaunchCostInBytes; }

// Visits `first`, then ever smaller halves, until `visit` returns true.
template <class Visitor>
void for_each_halving(const Planner& planner, Index length, Index first, Visitor&& visit) {
  for (Index most = first; !visit(planner.even_part(length, most)) && most > kSmallestBlock;) {
    most = ceil_div(most, 2);
  }
}

// The cheapest of the plans that fit, with blocks no larger than those of `largest`.
std::optional<TilePlan> cheapest_plan(const Problem& problem, const Planner& planner,
                                      const TilePlan& largest, Slack least,
                                      const DeviceLimits& limits) {
  std::optional<TilePlan> best;
  // Whether the whole depth fits, so that narrower blocks have nothing to gain.
  const auto try_deepest = [&](Index block_m, Index block_n) {
    bool whole_depth_fits = false;
    for_each_halving(planner, problem.k(), largest.block_k, [&](Index block_k) {
      TilePlan plan = planner.plan(block_m, block_n, block_k, kAmple);
      if (!limits.allow(plan.pool_bytes)) plan = planner.plan(block_m, block_n, block_k, least);
      if (!limits.allow(plan.pool_bytes)) return false;
      if (!best || cost(plan) < cost(*best)) best = plan;
      whole_depth_fits = block_k == largest.block_k;
      return true;
    });
    return whole_depth_fits;
  };
  for_each_halving(planner, problem.m(), largest.block_m, [&](Index block_m) {
    for_each_halving(planner, problem.n(), largest.block_n,
                     [&](Index block_n) { return try_deepest(block_m, block_n); });
    return false;
  });
  return best;
}

}  // namespace

std::optional<TilePlan> plan_product(const Problem& problem, const KernelParameters& kernel,
                                     Index run_bytes, const DeviceLimits& limits) {
  const Planner planner(problem, kernel, run_bytes, limits.launch_flops);
  TilePlan largest =
      planner.plan(planner.even_part(problem.m(), kLargestBlock),
                   planner.even_part(problem.n(), kLargestBlock), planner.deepest_block(), kAmple);
  if (limits.allow(largest.pool_bytes)) return largest;
  if (auto overlapping = cheapest_plan(problem, planner, largest, kTight, limits))
    return overlapping;
  return cheapest_plan(problem, planner, largest, kNone, limits);
}

}  // namespace offblas
