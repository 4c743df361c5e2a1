#include <gtest/gtest.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <thread>

#include "tests/support/sandbox.hpp"
#include "tests/support/trial.hpp"

namespace offblas::test {
namespace {

// Ten kills a run, each inside a call with beta 1 or in place. Use --gtest_repeat for more: each
// repetition has its own seed.
TEST(Kills, AtRandomMomentsLoseNothing) {
  static unsigned seed = 0;
  constexpr int kKills = 10;
  Sandbox sandbox;
  sandbox.set_profile({{"pipeline", {{"ring_mib", 1}, {"piece_kib", 1}, {"transfer_kib", 2}}}});
  const Outcome outcome = sandbox.run({{"OFFBLAS_MODE", "device"}}, [&, run = ++seed] {
    using Clock = std::chrono::steady_clock;
    Random random(run);
    for (int landed = 0, attempts = 0; landed < kKills; ++attempts) {
      ASSERT_LT(attempts, 20 * kKills);
      const std::string routine = random.pick(std::array{"gemm", "syr2k", "symm", "trmm", "trsm"});
      const Precision precision = random.pick(kPrecisions);
      const std::array<Index, 3> sizes{random.between(130, 200), random.between(130, 200), 20};
      // A call that succeeds starts the worker, and shows how long one takes.
      Trial(routine, precision, {3, 3, 3}, random).check();
      Clock::time_point start;
      Clock::duration length{};
      Trial(routine, precision, sizes, random, 1)
          .check([&] { start = Clock::now(); }, [&] { length = Clock::now() - start; });
      const int worker = sandbox.workers().at(0);
      const auto delay = length * random.between(0, 90) / 100;
      const std::string warnings = sandbox.read("err");
      std::jthread killer;
      Trial(routine, precision, sizes, random, 1).check([&] {
        killer = std::jthread([=] {
          std::this_thread::sleep_for(delay);
          kill(worker, SIGKILL);
        });
      });
      killer.join();
      landed += sandbox.read("err") != warnings ? 1 : 0;
      // If the call was over first, the next meets the dead worker.
      for (const Index size : {3, 4}) Trial(routine, precision, {size, 3, 3}, random).check();
    }
  });
  EXPECT_GE(outcome.faults, kKills);
}

}  // namespace
}  // namespace offblas::test
