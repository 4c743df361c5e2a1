#include <gtest/gtest.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <thread>

#include "settings/clock.hpp"
#include "tests/support/sandbox.hpp"
#include "tests/support/solver_trial.hpp"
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

// Every other kill waits until the first column has been written, so that the host takes over from
// the middle.
TEST(Kills, InAFactorisationLoseNothing) {
  static unsigned seed = 0;
  constexpr int kEachKind = 2;
  Sandbox sandbox;
  sandbox.set_profile({{"pipeline", {{"ring_mib", 1}, {"piece_kib", 1}, {"transfer_kib", 1}}}});
  const Outcome outcome = sandbox.run({{"OFFBLAS_MODE", "device"}}, [&, run = ++seed] {
    Random random(run);
    for (int landed = 0, attempts = 0; landed < 6 * kEachKind; ++attempts) {
      ASSERT_LT(attempts, 200);
      const std::string& routine = kFactorisations[landed / 2 % 3];
      const Precision precision = random.pick(kPrecisions);
      const Index m = random.between(130, 170), n = random.between(130, 170);
      // The first may meet a dead worker. The others show how long a call takes.
      for (const Index size : {3, 4}) SolverTrial(routine, precision, size, 3, random).check();
      const Seconds length = [&] {
        Seconds time = 0;
        SolverTrial(routine, precision, m, n, random)
            .call([&] { time -= now(); }, [&] { time += now(); });
        return time;
      }();
      const int worker = sandbox.workers().at(0);
      const std::string warnings = sandbox.read("err");
      SolverTrial trial(routine, precision, m, n, random);
      const std::uint32_t corner = trial.matrix().peek(0, 0);
      const std::chrono::duration<Seconds> delay(length *
                                                 static_cast<double>(random.between(0, 90)) / 100);
      std::jthread killer;
      trial.check([&] {
        killer = std::jthread([&](const std::stop_token& stop) {
          if (landed % 2 == 0) std::this_thread::sleep_for(delay);
          while (landed % 2 == 1 && trial.matrix().peek(0, 0) == corner && !stop.stop_requested())
            std::this_thread::yield();
          kill(worker, SIGKILL);
        });
      });
      killer = {};
      landed += sandbox.read("err") != warnings ? 1 : 0;
    }
  });
  EXPECT_GE(outcome.faults, 6 * kEachKind);
}

}  // namespace
}  // namespace offblas::test
