// Signals, jumps and children: the program's, not ours.

#include <dlfcn.h>
#include <gmock/gmock.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>

#include <cfenv>
#include <csetjmp>
#include <csignal>
#include <nlohmann/json.hpp>
#include <thread>

#include "tests/support/gemm_trial.hpp"
#include "tests/support/sandbox.hpp"

namespace offblas::test {
namespace {

sigjmp_buf escape;

// Calls again and again, until a timer's handler jumps out.
void jump_out_of(const std::function<void()>& call, suseconds_t microseconds) {
  std::signal(SIGALRM, [](int) { siglongjmp(escape, 1); });
  if (sigsetjmp(escape, 1) != 0) return;
  const itimerval once{{}, {0, microseconds}};
  setitimer(ITIMER_REAL, &once, nullptr);
  for (;;) call();
}

// It allocates nothing, so that a jump out of it is the program's right.
struct OnesProduct {
  static constexpr int kOrder = 300;
  using Routine = void(int, int, int, int, int, int, double, const double*, int, const double*, int,
                       double, double*, int);

  void operator()() {
    dgemm(102, 111, 111, kOrder, kOrder, kOrder, 1, a.data(), kOrder, a.data(), kOrder, 0, c.data(),
          kOrder);
  }
  bool is_all(double value) const { return std::ranges::count(c, value) == std::ssize(c); }

  Routine* dgemm = reinterpret_cast<Routine*>(dlsym(offblas_library(), "cblas_dgemm"));
  std::vector<double> a = std::vector<double>(std::size_t{kOrder} * kOrder, 1), c = a;
};

TEST(Signals, AJumpOutOfADeviceCallLeavesNothingRunningOrLocked) {
  Sandbox().run_on_device({{"OFFBLAS_THREADS", "4"}}, [] {
    OnesProduct product;
    product();
    for (int round = 0; round < 30; ++round) {
      jump_out_of(std::ref(product), 100 + 170 * round);
      std::ranges::fill(product.c, -1);
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
      ASSERT_TRUE(product.is_all(-1));
      product();
      ASSERT_TRUE(product.is_all(OnesProduct::kOrder));
    }
  });
}

TEST(Signals, AfterAJumpOutOfTheHostsRoutineCallsStillReachTheDevice) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "the sanitizer delays the signal until OpenBLAS has taken a lock";
#endif
  const Outcome outcome =
      Sandbox().run({{"OFFBLAS_MODE", "device"}, {"OPENBLAS_NUM_THREADS", "1"}}, [] {
        OnesProduct product;
        std::fesetround(FE_UPWARD);  // Which keeps it on the host.
        product();
        jump_out_of(std::ref(product), 20'000);
        std::fesetround(FE_TONEAREST);
        product();
      });
  EXPECT_EQ(outcome.all_device_calls(), 1);
}

TEST(Signals, OneWithoutAHandlerEndsAProgramWhoseDeviceHangs) {
  Sandbox sandbox;
  sandbox.set_profile({{"pipeline", {{"deadline_seconds", 3000}}}});
  sandbox.run({{"OFFBLAS_MODE", "device"}}, [&] {
    const pid_t child = fork();
    if (child == 0) {
      one_gemm();
      sandbox.freeze_worker();
      ualarm(200'000, 0);
      one_gemm();
      _exit(0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    EXPECT_EQ(WTERMSIG(status), SIGALRM);
  });
}

TEST(Children, AProgramThatAdoptsOrphansHasNoneOfOurs) {
  if (is_sanitized()) GTEST_SKIP() << "a sanitizer takes the helper for one of its threads";
  Sandbox sandbox;
  const auto expect_no_child = [&] {
    for (int round = 0; round < 3; ++round) {
      one_gemm();
      EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1);
      // Nor once the worker has retired.
      EXPECT_TRUE(eventually([&] { return sandbox.workers().empty(); }));
      EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1);
    }
  };
  sandbox.set_profile({{"pipeline", {{"idle_seconds", 1}}}});
  sandbox.run_on_device({}, [&] {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    expect_no_child();
  });
  sandbox.run_on_device({}, [&] {
    // Where namespaces are not allowed, this is an ordinary child.
    if (unshare(CLONE_NEWPID) != 0) unshare(CLONE_NEWUSER | CLONE_NEWPID);
    const pid_t first = fork();
    if (first == 0) {
      expect_no_child();
      std::exit(testing::Test::HasFailure() ? 1 : 0);
    }
    int status = -1;
    waitpid(first, &status, 0);
    EXPECT_EQ(status, 0);
  });
}

}  // namespace
}  // namespace offblas::test
