// The arena, and routines that iterate between the host and the device.

#include "offload/device_blas/stream.hpp"

#include <gmock/gmock.h>
#include <malloc.h>

#include <nlohmann/json.hpp>

#include "offload/device_blas/lapack_routine.hpp"
#include "tests/support/matrix.hpp"
#include "tests/support/sandbox.hpp"
#include "tests/support/worker_client.hpp"

namespace offblas::test {
namespace {

// Makes random requests in nested scopes, and expects that no two regions in use overlap.
void make_requests(Arena& arena, Random& random, int depth, std::vector<Region> in_use) {
  const Arena::Scope scope(arena, random.pick(std::array{Arena::Reuse::at_once, Arena::Reuse::late,
                                                         Arena::Reuse::in_turn}));
  for (Index request = random.between(1, 2); request > 0; --request) {
    // As in the routines, each depth of a ring has its own pool.
    const Region region =
        arena.allocate(depth == 0 ? Pool::right : Pool::left, random.between(1, 9000));
    if (!arena.is_planning()) {
      EXPECT_EQ(region.offset % kAlignment, 0);
      EXPECT_LE(region.offset + region.bytes, arena.plan().pool_bytes()[index_of(region.pool)]);
      for (const Region& other : in_use) EXPECT_FALSE(region.overlaps(other));
    }
    in_use.push_back(region);
  }
  for (Index inner = depth > 0 ? random.between(0, 9) : 0; inner > 0; --inner)
    make_requests(arena, random, depth - 1, in_use);
}

TEST(Arena, ServesTheRequestsOfItsDryRunWithoutOverlap) {
  Steps steps;
  for (unsigned seed = 0; seed < 2000 && !HasFailure(); ++seed) {
    Arena dry(steps, std::nullopt);
    Random first(seed), second(seed);
    make_requests(dry, first, 2, {});
    Arena real(steps, dry.plan());
    make_requests(real, second, 2, {});
  }
}

TEST(Arena, ReusesMemoryLateOnlyWhereAsked) {
  Steps steps;
  Arena arena(steps, MemoryPlan{.rings = {0, 4 * kAlignment}, .stacks = {0, kAlignment}});
  const auto offset_in = [&](Arena::Reuse reuse) {
    const Arena::Scope scope(arena, reuse);
    return arena.allocate(Pool::left, 1).offset / kAlignment;
  };
  using enum Arena::Reuse;
  std::vector<Index> offsets;
  for (const Arena::Reuse reuse :
       {at_once, at_once, late, in_turn, in_turn, late, late, late, late})
    offsets.push_back(offset_in(reuse));
  EXPECT_THAT(offsets, testing::ElementsAre(4, 4, 0, 1, 1, 1, 2, 3, 0));
}

// Adds 1 to a column for so many rounds, by way of the host. Beside that chain, the device
// multiplies the rest of the matrix by itself in each round.
struct Iteration : AtomicAlgorithm {
  static constexpr Index kOrder = 64;

  std::array<Work, 1> work() const { return {work_of({1, 0, a, a, a})}; }

  CheckedResult run(Stream& stream) const {
    const Probed input = stream.upload(a);
    const DeviceMatrix column = input.matrix.col_range({0, 1}),
                       rest = input.matrix.col_range({1, kOrder});
    const DeviceMatrix product = stream.allocate(kOrder, kOrder);
    const Index all_rounds = stream.decide_on_host(Index{4}, [&] { return rounds; });
    for (Index round = 0; round < all_rounds; ++round) {
      const Arena::Scope scope(stream.arena());
      const Future window = stream.read(column);
      stream.gemm(1, rest, rest.transposed(), 0, product);
      stream.on_host([&] { on_round(round, window.get()); });
      const HostMatrix next = stream.host_vector(
          kOrder, [&](Index row) { return element_at(window.get(), row, 0) + 1.0; });
      stream.copy(stream.upload_vector(next).transposed(), column);
      if (round == greedy_round) stream.allocate(kOrder, 100 * kOrder);
    }
    return {stream.seal(input.matrix), {stream.arrived(input)}};
  }

  void write(Commit& commit, const CheckedResult& results) const {
    commit.overwrite_atomically(results.result, a);
  }

  MatrixView a;
  Index rounds;
  std::function<void(Index round, const MatrixView& column)> on_round;
  Index greedy_round = -1;  // This round asks for memory that the plan does not have.
};

struct Iterating : testing::TestWithParam<bool> {
  void with_session(const std::function<void(DeviceSession&)>& body) {
    Sandbox sandbox;
    sandbox.set_profile({{"pipeline", {{"direct", GetParam()}}}});
    sandbox.run({{"OFFBLAS_MODE", "device"}}, [&] {
      const auto session = shared_session(2);
      for (const ProgramId program : {ProgramId::multiply, ProgramId::factorisations})
        ASSERT_EQ(session->try_variant(
                      {Precision::f64, session->state().kernel(Precision::f64), program}),
                  "");
      session->state().fp64 = Fp64Mode::native;
      body(*session);
    });
  }

  std::vector<double> values = std::vector<double>(Iteration::kOrder * Iteration::kOrder, 0.5);
  MatrixView matrix = col_major(Precision::f64, values.data(), Iteration::kOrder, Iteration::kOrder,
                                Iteration::kOrder);
};

TEST_P(Iterating, TakesConstantMemoryAndFreshDataAndOverlapsTheHost) {
  with_session([&](DeviceSession& session) {
    constexpr Index kRounds = 1000;
    const Channel& channel = session.worker().channel();
    Index overlapped_rounds = 0;
    std::size_t early_heap_bytes = 0, late_heap_bytes = 0;
    const auto on_round = [&](Index round, const MatrixView& column) {
      for (Index row = 0; row < column.rows; ++row)
        ASSERT_EQ(element_at(column, row, 0), 0.5 + static_cast<double>(round));
      overlapped_rounds += channel.completed < channel.submitted ? 1 : 0;
      (round <= 100 ? early_heap_bytes : late_heap_bytes) = mallinfo2().uordblks;
    };
    // The plan is that of four rounds, so the device's memory cannot grow either.
    session.solve(LapackRoutine(Iteration{{}, matrix, kRounds, on_round}));
    EXPECT_EQ(values.front(), 0.5 + kRounds);
    EXPECT_EQ(values.back(), 0.5);
    EXPECT_GT(overlapped_rounds, 0) << "each read has waited for the product behind it";
    EXPECT_LT(late_heap_bytes, early_heap_bytes + (16 << 10));
  });
}

TEST_P(Iterating, FailsCleanlyIfItOutgrowsItsPlan) {
  with_session([&](DeviceSession& session) {
    const LapackRoutine routine(
        Iteration{{}, matrix, 9, [](Index, const MatrixView&) {}, /*greedy_round=*/7});
    const DeviceSession::Outcome outcome =
        session.run(routine, routine.plan(session.state(), 1).value());
    ASSERT_TRUE(outcome.fault);
    EXPECT_THAT(outcome.fault->str(), testing::HasSubstr("more memory than its plan"));
    EXPECT_FALSE(outcome.progress.has_begun());
    EXPECT_EQ(std::ranges::count(values, 0.5), values.size());
  });
}

INSTANTIATE_TEST_SUITE_P(, Iterating, testing::Bool(),
                         [](const auto& mode) { return mode.param ? "Direct" : "Rings"; });

// Threads that sum by rows do not exclude those that sum by columns, so one matrix must not have
// both.
TEST(HostProducts, ASingleLastColumnIsSummedInTheOrderOfItsMatrix) {
  HostProduct product(col_major(Precision::f64, nullptr, 9, 20, 9).transposed());
  EXPECT_EQ(product.taps({{0, 20}, {0, 8}}).front()->adds_lines_together(),
            product.taps({{0, 20}, {8, 9}}).front()->adds_lines_together());
}

}  // namespace
}  // namespace offblas::test
