#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/wait.h>

#include <cfenv>
#include <csignal>
#include <nlohmann/json.hpp>
#include <thread>

#include "tests/support/gemm_trial.hpp"
#include "tests/support/sandbox.hpp"
#include "tests/support/trial.hpp"

namespace offblas::test {
namespace {

struct WorkerLifetime : testing::Test {
  void kill_worker() {
    for (const int id : sandbox.workers()) kill(id, SIGKILL);
  }

  Sandbox sandbox;
};

// Once an end of the diagonal has been written, the call is certain to have begun.
void kill_once_written(Trial& trial, int worker) {
  const auto ends = [&output = trial.output()] {
    const Index last = std::min(output.rows(), output.cols()) - 1;
    return std::array{output.peek(1, 1), output.peek(last - 1, last - 1)};
  };
  std::jthread killer;
  trial.check([&] {
    killer = std::jthread([ends, worker, before = ends()] {
      while (ends() == before) std::this_thread::yield();
      kill(worker, SIGKILL);
    });
  });
}

TEST_F(WorkerLifetime, HostFinishesACallWhoseWorkerDies) {
  const std::vector<std::string> routines{"gemm", "gemm", "symm", "syrk", "syr2k", "trmm",
                                          "trmm", "trmm", "trsm", "trsm", "trsm"};
  sandbox.set_profile({{"pipeline", {{"ring_mib", 1}, {"piece_kib", 1}, {"transfer_kib", 1}}}});
  const std::string warning = "the worker was killed or crashed";
  // A fast device on a busy machine may finish first. A new process then goes on from that routine.
  for (int landed = 0, attempt = 1; landed < std::ssize(routines) && !HasFailure(); ++attempt) {
    ASSERT_LE(attempt, 20);
    const Outcome outcome = sandbox.run({{"OFFBLAS_MODE", "device"}}, [&] {
      Random random(attempt);
      for (int kills = 0; landed + kills < std::ssize(routines); ++kills) {
        one_gemm();
        Trial trial(routines[landed + kills], random.pick(kPrecisions), {401, 399, 40}, random);
        kill_once_written(trial, sandbox.workers().at(0));
        if (count_of(warning, sandbox.read("err")) == kills) return;
      }
    });
    const int kills = count_of(warning, outcome.err);
    landed += kills;
    EXPECT_EQ(outcome.faults, kills);
    EXPECT_EQ(outcome.all_device_calls(), 2 * (landed < std::ssize(routines) ? kills + 1 : kills));
  }
}

TEST_F(WorkerLifetime, AWorkerKilledBetweenCallsIsReplaced) {
  const Outcome outcome = sandbox.run({{"OFFBLAS_MODE", "device"}}, [&] {
    one_gemm();
    kill_worker();
    ASSERT_TRUE(eventually([&] { return sandbox.workers().empty(); }));
    // A process lets go of its descriptors some time after its memory.
    std::this_thread::sleep_for(std::chrono::seconds(1));
    one_gemm();
  });
  EXPECT_EQ(outcome.all_device_calls(), 2);
  EXPECT_EQ(outcome.faults, 1);
}

TEST_F(WorkerLifetime, WorkerEndsWithAKilledProgram) {
  sandbox.run({{"OFFBLAS_MODE", "device"}}, [&] {
    if (fork() == 0) {
      one_gemm();
      raise(sandbox.workers().size() == 1 ? SIGKILL : SIGABRT);
    }
    int status = 0;
    wait(&status);
    EXPECT_EQ(WTERMSIG(status), SIGKILL);
    EXPECT_TRUE(eventually([&] { return sandbox.workers().empty(); }));
  });
}

TEST_F(WorkerLifetime, AForkedChildGetsItsOwnWorkerAndReport) {
  const Outcome outcome = sandbox.run_on_device({}, [&] {
    one_gemm();
    if (fork() == 0) {
      check_random_gemms(Precision::f64, 1, 60, 2);
      std::exit(sandbox.workers().size() == 2 && !HasFailure() ? 0 : 1);
    }
    int status = -1;
    wait(&status);
    EXPECT_EQ(status, 0);
    EXPECT_EQ(wait(&status), -1) << "the worker must be no child of the program";
    check_random_gemms(Precision::f64, 1, 60, 3);
  });
  EXPECT_EQ(outcome.report_lines, 2);
  EXPECT_EQ(outcome.all_device_calls(), 3);
}

TEST_F(WorkerLifetime, ThreadsShareTheDevice) {
  const Outcome outcome = sandbox.run_on_device({}, [] {
    std::vector<std::jthread> threads;
    for (unsigned i = 0; i < 6; ++i)
      threads.emplace_back(check_random_gemms, kPrecisions[i % 4], 15, 70, i);
  });
  EXPECT_EQ(outcome.all_device_calls(), 90);
}

TEST_F(WorkerLifetime, DescriptorsThatTheProgramReusesAreLeftAlone) {
  const Outcome outcome = sandbox.run({{"OFFBLAS_MODE", "device"}}, [] {
    one_gemm();
    closefrom(3);
    std::vector<int> files(20);
    for (int& file : files) file = open("/dev/null", O_RDONLY);
    check_random_gemms(Precision::f64, 1, 60, 2);
    for (const int file : files) EXPECT_EQ(close(file), 0);
  });
  EXPECT_EQ(outcome.all_device_calls(), 2);
}

TEST_F(WorkerLifetime, ErrnoAndFloatingPointStateAreKept) {
  sandbox.run_on_device({}, [] {
    Random random(1);
    const GemmTrial trial({.m = 40, .n = 40, .k = 40, .beta = 0.3}, random);
    offblas_library();
    std::feclearexcept(FE_ALL_EXCEPT);
    std::feraiseexcept(FE_INVALID);
    feenableexcept(FE_DIVBYZERO | FE_OVERFLOW);
    const int traps = fegetexcept();
    errno = EDOM;
    trial.call();
    EXPECT_EQ(errno, EDOM);
    EXPECT_EQ(fegetexcept(), traps);
    EXPECT_EQ(std::fetestexcept(FE_ALL_EXCEPT), FE_INVALID);
  });
}

}  // namespace
}  // namespace offblas::test
