#include "heuristics/tile_plan.hpp"

namespace offblas {
namespace {

constexpr Index kMiB = Index{1} << 20;
constexpr Index kSmallestBlock = 8;  // When memory is short, m, n and k are halved down to this.

// The most rows or columns in a block of C. The limit keeps every index in a kernel within an int.
constexpr Index kLargestBlock = Index{1} << 20;
constexpr Index kLargestDepth = 32768;  // The largest inner dimension, k, of one block.

// The longest side of the part of C that one launch computes.
constexpr Index kLongestStrip = 16384;

// A block of an operand is uploaded in about this many pieces, or subblocks. With fewer, the device
// would idle for long during the first upload and the last download.
constexpr Index kSubblocksPerBlock = 4;

// A subblock (one uploaded piece of an operand) should cause at least this much traffic. Below
// that, the overhead of its commands dominates.
constexpr Index kUsefulSubblockBytes = 2 * kMiB;

// The limit on a subblock's contiguous rows or columns. One row or column of a download must fit in
// the smallest ring buffer through which results reach the host.
constexpr Index kLongestRunBytes = kMiB / 4;

// When plans are compared, one kernel launch counts as much as transferring this many bytes.
constexpr double kLaunchCostInBytes = 1 << 20;

// How much buffering a plan has in device memory. More buffers let uploads run further ahead of the
// packing kernels, and multiplies further ahead of the downloads.
struct Slack {
  Index staged_subblocks;  // Uploaded pieces of A and B that await packing.
  Index result_strips;     // Computed pieces of C that await download.
  Index batch_items;       // Items of a batch that are on the device at once.
  Index blocks;            // Successive blocks of an operand: 2 is double buffering.
};

// The levels of buffering that the planner tries, from the fastest to the one with least memory.
constexpr Slack kAmple{.staged_subblocks = 8, .result_strips = 16, .batch_items = 8, .blocks = 2};
constexpr Slack kTight{.staged_subblocks = 2, .result_strips = 2, .batch_items = 1, .blocks = 2};
constexpr Slack kNone{.staged_subblocks = 1, .result_strips = 1, .batch_items = 1, .blocks = 1};

// Works out the tile plans of one matrix product for given block sizes: their subblocks, device
// memory, traffic and number of launches.
class Planner {
 public:
  Planner(const Problem& problem, const KernelParameters& kernel, Index run_bytes,
          double launch_flops)
      : problem_(problem),
        kernel_(kernel),
        element_bytes_(element_bytes(problem.precision())),
        run_length_(ceil_div(std::min(run_bytes, kLongestRunBytes), element_bytes_)),
        launch_terms_(static_cast<Index>(
            launch_flops / static_cast<double>(flops_per_term(problem.precision())))) {}

  // Cuts `length` into the fewest equal parts of at most `most`, and returns the size of one part,
  // rounded up to whole kernel tiles if it is larger than a tile.
  Index even_part(Index length, Index most) const {
    const Index part = ceil_div(length, ceil_div(length, most));
    return part <= kernel_.granule() ? part : std::min(length, round_up(part, kernel_.granule()));
  }

  // The block sizes to try along a dimension of `length`: about `first`, and then ever smaller
  // halves down to kSmallestBlock.
  std::vector<Index> halvings(Index length, Index first) const {
    std::vector<Index> sizes{even_part(length, first)};
    for (Index most = first; most > kSmallestBlock;) {
      most = ceil_div(most, 2);
      sizes.push_back(even_part(length, most));
    }
    return sizes;
  }

  // The largest block size along k. A product with a large k is cut even when it fits in memory, so
  // that its multiplies overlap its uploads, and so that no launch trips the display's watchdog.
  Index deepest_block() const {
    const Index widest = std::max(problem_.m(), problem_.n());
    const Index smallest_strip =
        std::min(problem_.m(), 2 * run_length_) * std::min(problem_.n(), 2 * run_length_);
    const Index for_watchdog = std::max(kernel_.granule(), launch_terms_ / smallest_strip);
    return even_part(problem_.k(),
                     std::min(for_watchdog, std::clamp<Index>(4 * widest, 4096, kLargestDepth)));
  }

  // The plan with these block sizes and this much buffering. It need not fit in device memory.
  TilePlan plan(Index block_m, Index block_n, Index block_k, Slack slack) const {
    TilePlan plan{.kernel = kernel_, .block_m = block_m, .block_n = block_n, .block_k = block_k};
    plan.subblock_m = subblock_size(block_m, block_k + block_n, block_k);
    plan.subblock_n = subblock_size(block_n, block_k + block_m, block_k);
    const Index widest_subblock = std::max(plan.subblock_m, plan.subblock_n);
    const Index longest = std::min(kLongestStrip, launch_terms_ / (widest_subblock * block_k));
    plan.strip_length = round_up(std::max(longest, widest_subblock), kernel_.granule());

    const Index row_blocks = ceil_div(problem_.m(), block_m);
    const Index col_blocks = ceil_div(problem_.n(), block_n);
    const Index k_blocks = ceil_div(problem_.k(), block_k);
    const Index subblocks_m = ceil_div(block_m, plan.subblock_m);
    const Index subblocks_n = ceil_div(block_n, plan.subblock_n);
    const Index blocks = row_blocks * col_blocks;
    const Index terms = problem_.terms();
    const Index items = std::min(slack.batch_items, problem_.count);
    // How many blocks of an operand are in device memory at once, if `successive` blocks follow
    // each other. A second one lets the next block be uploaded while the present one is multiplied.
    const auto copies = [&](Index successive) {
      return std::max(items, std::min(slack.blocks, successive));
    };

    const Index largest_subblock = aligned(widest_subblock * block_k);
    const Index subblocks =
        std::min(slack.staged_subblocks, terms * blocks * k_blocks * (subblocks_m + subblocks_n));
    plan.result_block_bytes = aligned(block_m * block_n) + subblocks_m * subblocks_n * kAlignment;
    const Index largest_strip =
        aligned(std::max(plan.subblock_m * std::min(block_n, plan.strip_length),
                         plan.subblock_n * std::min(block_m, plan.strip_length)));
    Index result_bytes = plan.result_block_bytes * copies(blocks);
    if (k_blocks == 1) result_bytes = std::min(result_bytes, slack.result_strips * largest_strip);
    // In the order of Pool: uploads, packed A, packed B, and results.
    plan.pool_bytes = {subblocks * largest_subblock * items,
                       packed(Operand::left, block_m, block_k) * copies(row_blocks * k_blocks),
                       packed(Operand::right, block_n, block_k) * copies(col_blocks * k_blocks),
                       result_bytes};

    if (blocks == 1) {
      plan.link_bytes = operand_bytes(problem_);
    } else {
      // If k is not cut, a block of A or B stays on the device until another is needed. Otherwise
      // it is uploaded again for each block of C.
      const Index a_uploads = k_blocks == 1 ? 1 : col_blocks;
      const Index b_uploads = k_blocks == 1 && col_blocks == 1 ? 1 : row_blocks;
      const double inputs =
          times(problem_.a.bytes(), a_uploads) + times(problem_.b.bytes(), b_uploads);
      plan.link_bytes = times(problem_.count, terms) * inputs +
                        static_cast<double>(problem_.count) * problem_.c.stored_bytes();
    }
    plan.launches =
        times(blocks, k_blocks) * times(problem_.count, terms * (subblocks_m + subblocks_n - 1));
    return plan;
  }

 private:
  // Multiplies in floating point, where the product of two large counts cannot overflow.
  static double times(Index a, Index b) { return static_cast<double>(a) * static_cast<double>(b); }
  // The bytes of this many elements, rounded up to the alignment of device regions.
  Index aligned(Index elements) const { return round_up(elements * element_bytes_, kAlignment); }

  // The bytes of a block of A or B after packing into the multiply kernel's layout.
  Index packed(Operand operand, Index rows, Index depth) const {
    const PackedLayout layout{kernel_, problem_.precision(), operand};
    return round_up(layout.bytes(rows, layout.depth_of_terms(problem_.terms(), depth)), kAlignment);
  }

  // The rows of A (or columns of B) in one subblock, the unit of upload, for a block of `block`
  // rows and inner dimension `depth`. `traffic` is the number of elements that each row adds to the
  // transfers.
  Index subblock_size(Index block, Index traffic, Index depth) const {
    // The items of a batch already overlap each other's transfers, and so do successive blocks
    // along k, so such products need fewer subblocks in each block.
    const Index subblocks =
        ceil_div(kSubblocksPerBlock, problem_.count * ceil_div(problem_.k(), depth));
    const Index for_overlap = std::min(run_length_, ceil_div(block, subblocks));
    const Index useful = ceil_div(kUsefulSubblockBytes, traffic * element_bytes_);
    const Index wanted = round_up(std::max(for_overlap, useful), kernel_.granule());
    // Make the subblocks equal. A thin remainder would have short contiguous runs, which are slow
    // to copy.
    const Index count = std::max<Index>(1, (block + wanted / 2) / wanted);
    return std::min(block, round_up(ceil_div(block, count), kernel_.granule()));
  }

  const Problem& problem_;
  const KernelParameters& kernel_;
  Index element_bytes_;
  Index run_length_;    // The preferred length of a subblock's contiguous runs, in elements.
  Index launch_terms_;  // The largest m * n * k that one kernel launch may have.
};

// The measure by which plans are compared: their traffic in bytes, plus a charge for each launch.
double cost(const TilePlan& plan) { return plan.link_bytes + plan.launches * kLaunchCostInBytes; }

// The cheapest plan that fits in device memory, with blocks no larger than those of `largest` and
// no less buffering than `least`. Nothing if none fits.
std::optional<TilePlan> cheapest_plan(const Problem& problem, const Planner& planner,
                                      const TilePlan& largest, Slack least,
                                      const DeviceLimits& limits) {
  const std::vector<Index> widths = planner.halvings(problem.n(), largest.block_n);
  const std::vector<Index> depths = planner.halvings(problem.k(), largest.block_k);
  // The plan with the largest block_k that fits beside these block sizes of C.
  const auto deepest_plan = [&](Index block_m, Index block_n) -> std::optional<TilePlan> {
    for (const Index block_k : depths) {
      TilePlan plan = planner.plan(block_m, block_n, block_k, kAmple);
      if (!limits.allow(plan.pool_bytes)) plan = planner.plan(block_m, block_n, block_k, least);
      if (limits.allow(plan.pool_bytes)) return plan;
    }
    return std::nullopt;
  };
  std::optional<TilePlan> best;
  for (const Index block_m : planner.halvings(problem.m(), largest.block_m)) {
    for (const Index block_n : widths) {
      const std::optional<TilePlan> plan = deepest_plan(block_m, block_n);
      if (plan && (!best || cost(*plan) < cost(*best))) best = plan;
      // Once the largest block_k fits, a smaller block_n has nothing to gain.
      if (plan && plan->block_k == largest.block_k) break;
    }
  }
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
