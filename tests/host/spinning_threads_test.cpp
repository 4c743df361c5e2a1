#include "host/binding/spinning_threads.hpp"

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <link.h>
#include <sched.h>

#include <thread>

#include "system/machine.hpp"
#include "tests/support/lapack_call.hpp"
#include "tests/support/sandbox.hpp"
#include "tests/support/thread_sleeps.hpp"

namespace offblas::test {
namespace {

// Gives the calling thread one core, and all other threads the remaining ones. A thread that shares
// the caller's core cannot be running during a request, and would miss every one.
void keep_other_threads_off_this_core() {
  cpu_set_t own{}, others{};
  const int core = sched_getcpu();
  ASSERT_EQ(sched_getaffinity(0, sizeof others, &others), 0);
  CPU_SET(core, &own);
  CPU_CLR(core, &others);
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    const pid_t thread = std::stoi(task.path().filename());
    ASSERT_EQ(sched_setaffinity(thread, sizeof own, thread == gettid() ? &own : &others), 0);
  }
}

TEST(SpinningThreads, OpenBlasThreadsSleepOnRequestAndKeepTheirTimeout) {
  if (usable_cores() < 2) GTEST_SKIP() << "needs two cores";
  Sandbox().run({{"OPENBLAS_NUM_THREADS", "2"}, {"OPENBLAS_THREAD_TIMEOUT", "30"}}, [] {
    void* library = openblas_library();
    std::uint32_t* timeout = find_spin_timeout(dlsym(library, "exec_blas_async"));
    ASSERT_NE(timeout, nullptr);
    ASSERT_EQ(*timeout, 1U << 30);
    // OpenBLAS shares a sum of this length, and that begins its threads' wait afresh.
    std::vector<double> x(50'000, 1), y(x.size());
    const auto daxpy = reinterpret_cast<void (*)(int, double, const double*, int, double*, int)>(
        dlsym(library, "cblas_daxpy"));
    daxpy(static_cast<int>(x.size()), 0.5, x.data(), 1, x.data(), 1);  // Starts OpenBLAS's threads.
    std::ranges::fill(x, 1);
    keep_other_threads_off_this_core();
    const long before = sleeps_of_host_threads();
    int calls = 0;
    // A thread that has no core during the request misses it, so there may be many more calls.
    for (int counted = 0; sleeps_of_host_threads() < before + 20 || counted < 20; ++calls) {
      ASSERT_LT(calls, 20'000);
      daxpy(static_cast<int>(x.size()), 1, x.data(), 1, y.data(), 1);
      counted += rest_host_threads(timeout);
    }
    EXPECT_TRUE(eventually([&] { return rest_host_threads(timeout) == 0; })) << "none is spinning";
    EXPECT_EQ(std::ranges::count(y, calls), y.size());
    EXPECT_EQ(*timeout, 1U << 30);
  });
}

TEST(SpinningThreads, RestingNeedsNoLockOfTheDynamicLinker) {
  static std::uint32_t timeout = 1U << 26;
  dl_iterate_phdr(
      [](dl_phdr_info*, std::size_t, void*) {
        std::thread([] { rest_host_threads(&timeout); }).join();
        return 1;
      },
      nullptr);
  EXPECT_EQ(timeout, 1U << 26);
}

TEST(SpinningThreads, OtherCodeHasNoTimeout) {
  EXPECT_EQ(find_spin_timeout(nullptr), nullptr);
  EXPECT_EQ(find_spin_timeout(dlsym(RTLD_DEFAULT, "clock_nanosleep")), nullptr);
}

}  // namespace
}  // namespace offblas::test
