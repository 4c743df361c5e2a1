// How offblas keeps the host BLAS's threads from taking cores that a call needs.

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "system/machine.hpp"
#include "tests/support/blas_call.hpp"
#include "tests/support/lapack_call.hpp"
#include "tests/support/sandbox.hpp"
#include "tests/support/thread_sleeps.hpp"

namespace offblas::test {
namespace {

// Makes every call that OpenBLAS shares among threads on vectors of this length, in CBLAS and in
// Fortran form, and returns the bytes of all results.
std::string results_of_vector_calls(void* library, Index length) {
  std::string results;
  const auto keep = [&](const void* data, std::size_t bytes) {
    results.append(static_cast<const char*>(data), bytes);
  };
  for (const Precision precision : kPrecisions) {
    with_element_type(precision, [&]<class Element>(Element) {
      std::vector<Element> x(length), y(length);
      // Values with all their digits make the sums depend on the order of their terms.
      const auto fill = [](std::vector<Element>& vector, double step) {
        using Real = decltype(std::real(Element{}));
        auto* reals = reinterpret_cast<Real*>(vector.data());
        for (std::size_t i = 0; i < vector.size() * sizeof(Element) / sizeof(Real); ++i)
          reals[i] = static_cast<Real>(std::sin(step * static_cast<double>(i)));
      };
      fill(x, 0.7);
      fill(y, 1.3);
      for (const Interface& interface :
           {Interface{.is_cblas = true}, Interface{.is_cblas = false}}) {
        std::vector<Argument> arguments{length, x.data(), Index{1}, y.data(), Index{1}};
        for (const std::string name : {"dot", "dotu", "dotc"}) {
          if (is_complex(precision) == (name == "dot")) continue;
          Element sum{};
          if (interface.is_cblas && is_complex(precision)) {
            call_blas(interface, precision, name + "_sub",
                      {length, x.data(), Index{1}, y.data(), Index{1}, &sum}, library);
          } else {
            const Scalar returned = call_blas(interface, precision, name, arguments, library);
            keep(&returned, sizeof returned);
          }
          keep(&sum, sizeof sum);
        }
        arguments.insert(arguments.begin() + 1, Scalar(0.3));
        call_blas(interface, precision, "axpy", arguments, library);
        keep(y.data(), length * sizeof(Element));
      }
    });
  }
  return results;
}

// Makes a product that the profile takes to be slow on the host, so that the device saves much.
void save_time_on_the_device() {
  constexpr Index kOrder = 100;
  std::vector<double> a(kOrder * kOrder, 1), c(a.size());
  call_blas({.is_cblas = false}, Precision::f64, "gemm",
            {op_flag('N'), op_flag('N'), kOrder, kOrder, kOrder, Scalar(1), a.data(), kOrder,
             a.data(), kOrder, Scalar(0), c.data(), kOrder});
}

// The sandbox has an OpenBLAS with two threads, whose products the profile takes to be very slow.
struct HostThreads : testing::Test {
  void SetUp() override {
#if defined(__x86_64__)
    if (!__builtin_cpu_supports("avx2")) GTEST_SKIP() << "needs a CPU with AVX2";
#else
    GTEST_SKIP() << "offblas finds OpenBLAS's timeout only in x86-64 code";
#endif
    if (usable_cores() < 2) GTEST_SKIP() << "needs two cores";
    if (is_sanitized())
      GTEST_SKIP() << "a sanitizer has threads of its own, and cannot be loaded late";
    const nlohmann::json slow{{"gflops", {{"s", 1}, {"d", 1e-6}, {"c", 1}, {"z", 1}}},
                              {"gb_per_s", 1},
                              {"call_microseconds", 1}};
    sandbox.set_profile({{"host_blas", {{"openblas", {{"2", slow}}}}}});
    sandbox.environment["OPENBLAS_NUM_THREADS"] = "2";
  }

  Sandbox sandbox;
};

TEST_F(HostThreads, VectorCallsAfterADeviceCallLeaveThemAsleepAndGiveTheSameBits) {
  for (const std::string& report : {sandbox.path("report"), std::string()}) {
    const Environment variables{{"OFFBLAS_MODE", "device"},
                                {"OFFBLAS_REPORT", report},
                                {"OPENBLAS_CORETYPE", "Haswell"},
                                {"OPENBLAS_THREAD_TIMEOUT", "4"}};
    const Outcome outcome = sandbox.run(variables, [] {
      // A thread that is woken goes back to sleep at once, which the kernel counts.
      const auto wakes_threads = [](Index length) {
        const std::string expected = results_of_vector_calls(openblas_library(), length);
        const long before = sleeps_of_host_threads();
        for (int turn = 0; turn < 4; ++turn)
          EXPECT_TRUE(results_of_vector_calls(offblas_library(), length) == expected) << length;
        // The last call of the host's own may still add one sleep.
        return sleeps_of_host_threads() > before + 1;
      };
      const auto wakes_threads_at_last = [&](Index length) {
        return eventually([&] { return wakes_threads(length); });
      };
      EXPECT_TRUE(wakes_threads_at_last(10'001));
      for (const Index length : {10'000, 10'001, 14'567, 20'000}) {
        save_time_on_the_device();
        EXPECT_FALSE(wakes_threads(length)) << length;
      }
      // The allowance runs out, and it never covers vectors whose shares OpenBLAS would divide.
      EXPECT_TRUE(wakes_threads_at_last(20'000));
      EXPECT_TRUE(eventually([&] { return save_time_on_the_device(), wakes_threads(20'001); }));
    });
    EXPECT_EQ(outcome.all_device_calls() > 0, !report.empty()) << "only a report counts the calls";
  }
}

TEST_F(HostThreads, KernelsThatUseOneThreadForADotProductGiveTheSameBitsToo) {
  sandbox.run_on_device({{"OPENBLAS_CORETYPE", "Prescott"}}, [] {
    save_time_on_the_device();
    EXPECT_TRUE(results_of_vector_calls(offblas_library(), 14'567) ==
                results_of_vector_calls(openblas_library(), 14'567));
  });
}

// As much of an OpenBLAS as offblas looks at: the test of the timeout in its idle loop, and its
// thread count. Its dgemm_ first calls `during_call`.
constexpr const char* kLookalike = R"(
  #include <dlfcn.h>
  #include <stdlib.h>
  __attribute__((used)) static unsigned timeout = 1 << 26;
  asm(".text; rdtsc; sub %ecx, %eax; cmp timeout(%rip), %eax; .globl exec_blas_async; exec_blas_async: ret");
  unsigned read_timeout(void) { return *(volatile unsigned*)&timeout; }
  int openblas_get_parallel(void) { return 1; }
  int openblas_get_num_threads(void) { return atoi(getenv("THREADS")); }
  void (*during_call)(void);
  typedef void* P;
  static long (*real(const char* name))() { return dlsym(dlopen("libopenblas.so.0", RTLD_NOW), name); }
  int idamax_(P n, P x, P step) { return real("idamax_")(n, x, step); }
  void dgemm_(P p, P q, P m, P n, P k, P x, P a, P la, P b, P lb, P y, P c, P lc) {
    if (during_call) during_call();
    real("dgemm_")(p, q, m, n, k, x, a, la, b, lb, y, c, lc);
  })";

// A package, such as NumPy, that brings a BLAS of its own.
constexpr const char* kPackageWithBlas = R"(
  void multiply(int n) {
    static double a[200 * 200], c[200 * 200], one = 1;
    dgemm_("N", "N", &n, &n, &n, &one, a, &n, a, &n, &one, c, &n);
  })";

// Prints for each library whether its threads may spin: during a tiny and a threaded call of the
// second, in a child that is forked during such a call, after one, and after a jump out of one.
constexpr const char* kTwoPackages = R"(
  #include <dlfcn.h>
  #include <setjmp.h>
  #include <stdio.h>
  #include <sys/wait.h>
  #include <unistd.h>
  void *first, *second;
  jmp_buf outside;
  int spins(void* package) { return ((unsigned (*)())dlsym(package, "read_timeout"))() == 1 << 26; }
  void show(void) { dprintf(1, "%d%d ", spins(first), spins(second)); }
  void show_in_child(void) { if (fork() == 0) show(), _exit(0); wait(0); }
  void jump(void) { longjmp(outside, 1); }
  void multiply(void* package, int n, void (*during_call)(void)) {
    *(void**)dlsym(package, "during_call") = during_call;
    ((void (*)(int))dlsym(package, "multiply"))(n);
  }
  int main(void) {
    first = dlopen("./first.so", RTLD_NOW), second = dlopen("./second.so", RTLD_NOW);
    multiply(first, 200, 0), multiply(second, 200, 0);
    multiply(second, 50, show), multiply(second, 90, show), multiply(second, 200, show_in_child);
    show();
    if (!setjmp(outside)) multiply(second, 200, jump);
    show();
  })";

TEST_F(HostThreads, ThoseOfAnotherOpenBlasSleepDuringACallThatNeedsTheirCores) {
  sandbox.write("blas.c", kLookalike);
  sandbox.write("package.c", kPackageWithBlas);
  sandbox.write("main.c", kTwoPackages);
  const Outcome built = sandbox.shell({}, R"(for name in first second; do
    cc -w -std=gnu89 -shared -fPIC blas.c -o blas_$name.so &&
    cc -w -std=gnu89 -shared -fPIC package.c ./blas_$name.so -o $name.so; done; cc -w main.c)");
  ASSERT_EQ(built.status, 0) << built.err;
  const auto printed = [&](const char* threads, const char* mode) {
    Environment variables = no_driver();
    variables.insert({{"THREADS", threads}, {"OFFBLAS_MODE", mode}});
    return sandbox.shell(variables, "LD_PRELOAD=" + library_path() + " ./a.out").out;
  };
  EXPECT_EQ(printed("1000", "auto"), "11 01 11 11 11 ");
  EXPECT_EQ(printed("1", "auto"), "11 11 11 11 11 ");
  EXPECT_EQ(printed("1000", "host"), "11 11 11 11 11 ");
}

}  // namespace
}  // namespace offblas::test
