#include "offload/client/schedule.hpp"

#include <gtest/gtest.h>

#include <numeric>

#include "offload/client/recovery.hpp"
#include "tests/support/matrix.hpp"
#include "tests/support/profiles.hpp"

namespace offblas::test {
namespace {

constexpr KernelParameters kKernel{KernelForm::matrix_unit, 128, 128, 16, 64, 32, 4};
constexpr MemoryLimits kAmple{Index{60} << 30, Index{20} << 30};

// Adds up the traffic, and expects every command to stay inside its pool.
struct Audit final : Steps {
  Audit(const Problem& problem, const TilePlan& tile_plan) : plan(tile_plan) {
    schedule(problem, plan, *this);
  }

  void upload(const MatrixView& from, const Region& to) override {
    expect_inside(to);
    EXPECT_GE(to.bytes, from.bytes());
    uploaded += from.bytes();
  }
  void run(const Command& command) override {
    if (const auto* pack = std::get_if<command::Pack>(&command)) {
      for (const Region& region : {pack->from.extent(), pack->to.extent()}) expect_inside(region);
    } else if (const auto* multiply = std::get_if<command::Multiply>(&command)) {
      for (const Region& region :
           {multiply->left.extent(), multiply->right.extent(), multiply->result.extent()}) {
        expect_inside(region);
      }
    }
  }
  void download(const Region& from, const Problem& problem, const Block& block) override {
    expect_inside(from);
    downloaded += problem.c.block(block).bytes();
    blocks.push_back(block);
  }
  void expect_inside(const Region& region) const {
    EXPECT_GE(region.offset, 0);
    EXPECT_LE(region.offset + region.bytes, plan.pool_bytes[index_of(region.pool)]);
  }

  TilePlan plan;
  Index uploaded = 0, downloaded = 0;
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

TEST(Schedule, StaysWithinAnyMemoryAndPredictsItsTraffic) {
  Random random(1);
  for (int round = 0; round < 400 && !HasFailure(); ++round) {
    const auto size = [&] { return random.between(1, Index{1} << random.between(1, 15)); };
    const Precision precision = random.pick(kPrecisions);
    const std::array sizes{size(), size(), size()};
    const Problem problem = unbacked_gemm(precision, sizes[0], sizes[1], sizes[2]);
    const Index operands = problem.a.bytes() + problem.b.bytes() + problem.c.bytes();
    const Index total = (Index{1} << 20) + operands * 4 / random.between(1, 200);
    const MemoryLimits limits{total, total / random.between(1, 4)};
    const Audit audit(problem, plan_tiles(problem, kKernel, 4096, limits).value());
    const PoolBytes& pools = audit.plan.pool_bytes;
    EXPECT_LE(std::accumulate(pools.begin(), pools.end(), Index{0}), limits.total);
    EXPECT_LE(*std::max_element(pools.begin(), pools.end()), limits.largest_allocation);
    EXPECT_EQ(audit.downloaded, problem.c.bytes());
    EXPECT_EQ(static_cast<double>(audit.uploaded + audit.downloaded), audit.plan.link_bytes);
  }
}

TEST(Recovery, WritesExactlyWhatWasNotDelivered) {
  constexpr Index m = 300;
  constexpr Index n = 170;
  Random random(2);
  const std::vector<double> ones(m, 1);
  for (int round = 0; round < 40; ++round) {
    std::vector<double> c(m * n, 0);
    const auto view = [](const std::vector<double>& values, Index rows, Index cols) {
      return col_major(Precision::f64, values.data(), rows, cols, rows);
    };
    Problem problem{1, 1, view(ones, m, 1), view(ones, 1, n), view(c, m, n)};
    if (round % 2 == 1) problem = problem.transposed();
    const Audit audit(problem, plan_tiles(problem, kKernel, 4096, {200'000, 200'000}).value());
    ASSERT_GT(audit.blocks.size(), 2);

    const Index delivered = random.between(0, m * n);
    Index left = delivered;
    for (const Block& block : audit.blocks) {
      const MatrixView lines = problem.c.block(block).by_columns();
      for (Index i = 0; i < lines.size() && left > 0; ++i, --left) {
        *reinterpret_cast<double*>(lines.at(i % lines.rows, i / lines.rows)) += 1;
      }
    }
    finish_on_host(problem, audit.plan, delivered, HostBlas());
    EXPECT_EQ(std::count(c.begin(), c.end(), 1.0), m * n);
  }
}

}  // namespace
}  // namespace offblas::test
