#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <cfenv>
#include <csignal>
#include <nlohmann/json.hpp>
#include <thread>

#include "offload/device_blas/device_session.hpp"
#include "system/machine.hpp"
#include "tests/support/gemm_trial.hpp"
#include "tests/support/sandbox.hpp"

namespace offblas::test {
namespace {

struct WorkerLifetime : testing::Test {
  Sandbox sandbox;
};

// Each page would cost a program's first call a fault.
TEST_F(WorkerLifetime, ConnectingLeavesTheTimelineUntouched) {
  sandbox.run({{"OFFBLAS_MODE", "device"}}, [] {
    const auto worker = start_worker(settings_from_environment());
    const auto page = static_cast<std::size_t>(getpagesize());
    std::vector<unsigned char> is_resident((sizeof(Channel) + page - 1) / page);
    ASSERT_EQ(mincore(&worker->channel(), sizeof(Channel), is_resident.data()), 0);
    EXPECT_LT(std::ranges::count(is_resident, 1), is_resident.size() / 4);
  });
}

TEST_F(WorkerLifetime, AWorkerKilledBetweenCallsIsReplaced) {
  const Outcome outcome = sandbox.run({{"OFFBLAS_MODE", "device"}}, [&] {
    one_gemm();
    const int worker = sandbox.workers().at(0);
    kill(worker, SIGKILL);
    ASSERT_TRUE(eventually([&] { return has_ended(worker); }));
    one_gemm();
  });
  EXPECT_EQ(outcome.all_device_calls(), 2);
  EXPECT_EQ(outcome.faults, 1);
}

TEST_F(WorkerLifetime, APrivateWorkerEndsWithAKilledProgram) {
  sandbox.run({{"OFFBLAS_MODE", "device"}, {"OFFBLAS_WORKER", "private"}}, [&] {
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

TEST_F(WorkerLifetime, AForkedChildGetsItsOwnSessionAndReport) {
  const Outcome outcome = sandbox.run_on_device({}, [&] {
    one_gemm();
    if (fork() == 0) {
      check_random_gemms(Precision::f64, 1, 60, 2);
      std::exit(sandbox.workers().size() == 1 && !HasFailure() ? 0 : 1);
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
