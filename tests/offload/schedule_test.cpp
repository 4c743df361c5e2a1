#include "offload/device_blas/schedule.hpp"

#include <gtest/gtest.h>

#include <numeric>

#include "offload/device_blas/blas_routine.hpp"
#include "offload/protocol/commands.hpp"
#include "problem/parts.hpp"
#include "tests/support/matrix.hpp"
#include "tests/support/profiles.hpp"
#include "tuning_db/database.hpp"

namespace offblas::test {
namespace {

constexpr KernelParameters kKernel{KernelForm::matrix_unit, 128, 128, 16, 64, 32, 4};
constexpr DeviceLimits kAmple{Index{60} << 30, Index{20} << 30};

// Adds up the traffic, and expects every command to stay inside its pool.
struct Audit final : Steps {
  Audit(const Problem& problem, const TilePlan& tile_plan) : plan(tile_plan) {
    schedule({&problem, 1}, {&plan, 1}, {}, *this);
  }

  void upload(const Transfer& from, const Region& to) override {
    expect_inside(to);
    EXPECT_GE(to.bytes, from.lines.bytes());
    uploaded += from.lines.bytes();
  }
  void run(const Command& command) override {
    if (const auto* multiply = std::get_if<command::Multiply>(&command)) {
      longest_launch = std::max(
          longest_launch, 2 * multiply->result.rows * multiply->result.cols * multiply->left.depth);
    }
    const Footprint footprint = footprint_of(command);
    for (const auto& regions : {footprint.written, footprint.read}) {
      for (const Region& region : regions) expect_inside(region);
    }
  }
  void download(const Region& from, const Transfer& to) override {
    expect_inside(from);
    downloaded += to.lines.bytes();
  }
  void note_tile(const Problem&, const Block& block) override { blocks.push_back(block); }
  void expect_inside(const Region& region) const {
    EXPECT_GE(region.offset, 0);
    EXPECT_LE(region.offset + region.bytes, plan.pool_bytes[index_of(region.pool)]);
  }

  TilePlan plan;
  Index uploaded = 0, downloaded = 0;
  Index longest_launch = 0;  // In flops.
  std::vector<Block> blocks;
};

TEST(Schedule, EachOperandCrossesOnceWhenMemoryAllows) {
  for (const auto& [m, n, k] : std::vector<std::array<Index, 3>>{{16384, 16384, 16384},
                                                                 {4097, 4099, 4093},
                                                                 {512, 512, 131072},
                                                                 {3000000, 200, 100},
                                                                 {1, 1, 1}}) {
    const Problem problem = unbacked_gemm(Precision::f64, m, n, k);
    const Audit audit(problem, plan_tiles(problem, kKernel, 4096, kAmple).value());
    EXPECT_EQ(audit.uploaded, problem.a.bytes() + problem.b.bytes());
    EXPECT_EQ(audit.downloaded, problem.c.bytes());
  }
}

TEST(Schedule, StaysWithinAnyMemoryAndItsPlannedTraffic) {
  Random random(1);
  for (int round = 0; round < 400 && !HasFailure(); ++round) {
    const auto size = [&] { return random.between(1, Index{1} << random.between(1, 15)); };
    const Precision precision = random.pick(kPrecisions);
    const std::array sizes{size(), size(), size()};
    const Problem problem = unbacked_gemm(precision, sizes[0], sizes[1], sizes[2]);
    const Index operands = problem.a.bytes() + problem.b.bytes() + problem.c.bytes();
    const Index total = (Index{1} << 20) + operands * 4 / random.between(1, 200);
    const DeviceLimits limits{total, total / random.between(1, 4)};
    const Audit audit(problem, plan_tiles(problem, kKernel, 4096, limits).value());
    const PoolBytes& pools = audit.plan.pool_bytes;
    EXPECT_LE(std::accumulate(pools.begin(), pools.end(), Index{0}), limits.total);
    EXPECT_LE(*std::max_element(pools.begin(), pools.end()), limits.largest_allocation);
    EXPECT_EQ(audit.downloaded, problem.c.bytes());
    // A subblock that is needed again at once is not uploaded again, which the plan does not count
    // on.
    EXPECT_LE(static_cast<double>(audit.uploaded + audit.downloaded), audit.plan.link_bytes);
    EXPECT_GE(audit.uploaded + audit.downloaded, operands);
  }
}

// Each kind of problem, made from a product of square matrices.
std::vector<Problem> every_structure(const Problem& product, bool lower) {
  std::vector<Problem> problems(7, product);
  problems[1].a.shape = {Structure::symmetric, lower};
  problems[2].b.shape = {Structure::symmetric, lower};
  problems[3].b = product.a.transposed();
  problems[3].c.shape = problems[4].c.shape = {Structure::symmetric, lower};
  problems[4].operation = Operation::product_and_mirror;
  for (const int i : {5, 6}) {
    problems[i].a.shape = {Structure::triangular, lower};
    problems[i].b = product.c;
    problems[i].beta = 0;
    problems[i].operation = i == 5 ? Operation::triangular_multiply : Operation::triangular_solve;
  }
  return problems;
}

TEST(Schedule, OnlyStoredTrianglesCrossTheLinkAndOnlyOnce) {
  for (const bool lower : {false, true}) {
    for (const Problem& problem :
         every_structure(unbacked_gemm(Precision::f64, 8192, 8192, 8192), lower)) {
      const Audit audit(problem, plan_tiles(problem, kKernel, 4096, kAmple).value());
      // Blocks on the diagonal travel as squares, of which half is never filled.
      const double padding = 512.0 * 8192 * 8 / 2;
      EXPECT_NEAR(static_cast<double>(audit.uploaded + audit.downloaded), operand_bytes(problem),
                  padding);
    }
  }
}

TEST(Schedule, LaunchesStayShortEnoughForAWatchdog) {
  DeviceLimits slow = kAmple;
  slow.launch_flops = 4e9;
  for (const Index n : {3000, 9000}) {
    for (const Problem& problem : every_structure(unbacked_gemm(Precision::f64, n, n, n), true)) {
      const Audit audit(problem, plan_tiles(problem, kKernel, 4096, slow).value());
      EXPECT_LE(audit.longest_launch, 2 * slow.launch_flops);
      EXPECT_GT(audit.longest_launch, 0);
    }
  }
}

TEST(Schedule, EveryStructureStaysWithinItsPools) {
  Random random(3);
  for (int round = 0; round < 60 && !HasFailure(); ++round) {
    const Index n = random.between(1, 3000);
    const Index total = (Index{1} << 20) + n * n * 100 / random.between(1, 50);
    for (const Problem& problem :
         every_structure(unbacked_gemm(random.pick(kPrecisions), n, n, n), round % 2 == 0)) {
      const auto plan = plan_tiles(problem, kKernel, 4096, {total, total});
      ASSERT_TRUE(plan || problem.is_in_place());
      if (plan) {
        EXPECT_GT(Audit(problem, *plan).downloaded, 0);
      }
    }
  }
}

TEST(Schedule, EmulationStaysWithinItsPoolsInAnyMemory) {
  Random random(4);
  int emulated = 0;
  for (int round = 0; round < 40 && !HasFailure(); ++round) {
    const Index n = random.between(500, 6000);
    const Index total = n * n * random.between(10, 600);
    DeviceLimits limits{total, total / random.between(1, 5)};
    limits.emulation = Emulation{{Int8Form::portable, 64, 32, 32, 8, 4}, 1};
    const Precision precision = round % 2 == 0 ? Precision::f64 : Precision::c128;
    for (const Problem& problem : every_structure(unbacked_gemm(precision, n, n, n), true)) {
      const TilePlan plan = plan_tiles(problem, kKernel, 4096, limits).value();
      EXPECT_TRUE(limits.allow(plan.pool_bytes));
      EXPECT_GT(Audit(problem, plan).downloaded, 0);
      emulated += plan.emulation ? 1 : 0;
    }
  }
  EXPECT_GT(emulated, 200);
}

TEST(Schedule, EveryShippedKernelFitsInAQuarterMebibyte) {
  constexpr DeviceLimits kTiny{256 << 10, 256 << 10};
  for (const DeviceInfo& device : devices_with_profiles()) {
    const Profile profile = find_profile(device, {}).profile;
    for (const Precision precision : kPrecisions) {
      for (const KernelParameters& kernel : profile.precisions[index_of(precision)].kernels) {
        for (const Index n : {31, 280}) {
          for (const Problem& problem : every_structure(unbacked_gemm(precision, n, n, n), true)) {
            if (problem.is_in_place() && n > 31) continue;  // The decision halves it.
            const auto plan = plan_tiles(problem, kernel, 4096, kTiny);
            ASSERT_TRUE(plan) << letter_of(precision) << " " << describe(kernel);
            EXPECT_GT(Audit(problem, *plan).downloaded, 0);
          }
        }
      }
    }
  }
}

// Small whole numbers and a diagonal of ones keep every step exact.
TEST(Recovery, FinishesEveryKindOfProblemFromAnyPoint) {
  constexpr Index n = 70;
  constexpr KernelParameters kSmall{KernelForm::portable, 8, 4, 8, 8, 4, 0};
  Random random(2);
  std::array<std::vector<double>, 3> values;
  for (auto& matrix : values) {
    for (Index i = 0; i < n * n; ++i) {
      matrix.push_back(
          i % (n + 1) == 0 ? 1 : random.pick(std::array{-1., 0., 0., 0., 0., 0., 0., 0., 1.}));
    }
  }
  const std::vector<double> original = values[2];
  const auto view = [&](int i) { return col_major(Precision::f64, values[i].data(), n, n, n); };
  for (int round = 0; round < 24; ++round) {
    const Problem product{2, 3, view(0), view(1), round % 2 == 0 ? view(2) : view(2).transposed()};
    for (const Problem& problem : every_structure(product, round % 4 < 2)) {
      std::copy(original.begin(), original.end(), values[2].begin());
      HostBlas().run(problem);
      const std::vector<double> expected = values[2];
      std::copy(original.begin(), original.end(), values[2].begin());

      const Audit audit(problem, plan_tiles(problem, kSmall, 128, {60'000, 60'000}).value());
      ASSERT_GT(audit.blocks.size(), 2);
      const Index delivered = random.between(0, audit.downloaded / 8);
      Index done = 0;
      for (const Block& block : audit.blocks) {
        const MatrixView lines = in_write_order(problem, block).by_columns();
        for (Index line = 0; line < lines.cols && done < delivered; ++line, done += lines.rows) {
          for (Index i = 0; i < lines.rows; ++i) {
            auto* element = reinterpret_cast<double*>(lines.at(i, line));
            *element = expected[element - values[2].data()];
          }
        }
      }
      // The fault may have been that the plan's pools were too small.
      DevicePlan plan{.kernel = kSmall, .tiles = {audit.plan}};
      if (round % 3 == 0) plan.tiles[0].pool_bytes = {};
      BlasRoutine(problem).finish({.elements = done}, &plan, HostBlas());
      ASSERT_TRUE(values[2] == expected) << round << " " << static_cast<int>(problem.operation);
    }
  }
}

}  // namespace
}  // namespace offblas::test
