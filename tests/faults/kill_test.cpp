#include <gtest/gtest.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <thread>

#include "tests/support/sandbox.hpp"
#include "tests/support/trial.hpp"

namespace offblas::test {
namespace {

// Ten kills a run. Use --gtest_repeat for more: each repetition has its own seed.
TEST(Kills, AtRandomMomentsLoseNothing) {
  static unsigned seed = 0;
  constexpr int kKills = 10;
  Sandbox sandbox;
  sandbox.set_profile({{"pipeline", {{"ring_mib", 1}, {"piece_kib", 1}, {"transfer_kib", 2}}}});
  const Outcome outcome = sandbox.run({{"OFFBLAS_MODE", "device"}}, [&, run = ++seed] {
    using Clock = std::chrono::steady_clock;
    Random random(run);
    for (int i = 0; i < kKills; ++i) {
      const std::string routine = random.pick(std::array{"gemm", "syr2k", "symm", "trmm", "trsm"});
      const Precision precision = random.pick(kPrecisions);
      const std::array<Index, 3> sizes{random.between(130, 200), random.between(130, 200), 20};
      // A call that succeeds starts the worker, and shows how long one takes.
      Trial(routine, precision, {3, 3, 3}, random).check();
      Clock::time_point start;
      Clock::duration length{};
      Trial(routine, precision, sizes, random)
          .check([&] { start = Clock::now(); }, [&] { length = Clock::now() - start; });
      const int worker = sandbox.workers().at(0);
      const auto delay = length * random.between(0, 90) / 100;
      std::jthread killer;
      Trial(routine, precision, sizes, random).check([&] {
        killer = std::jthread([=] {
          std::this_thread::sleep_for(delay);
          kill(worker, SIGKILL);
        });
      });
      killer.join();
      // If the call was over first, this one meets the dead worker.
      Trial(routine, precision, {3, 3, 3}, random).check();
    }
  });
  EXPECT_EQ(outcome.faults, kKills);
}

}  // namespace
}  // namespace offblas::test
