#include <gtest/gtest.h>

#include "tests/support/sandbox.hpp"

namespace offblas::test {
namespace {

// Each round is a fresh process, which forks a little later into another thread's first call. The
// child's product is large enough to need OpenBLAS's threads.
constexpr const char* kForkDuringAFirstCall = R"(
  #include <pthread.h>
  #include <stdio.h>
  #include <stdlib.h>
  #include <sys/wait.h>
  #include <unistd.h>
  double cblas_ddot(), cblas_dasum();
  void cblas_dgemm();
  enum { N = 200 };
  static double a[N * N] = {1, 2}, c[N * N];

  static void* first_call(void* dot) { *(double*)dot = cblas_ddot(2, a, 1, a, 1); return 0; }
  static int in_child(int (*body)(int), int delay) {
    int status = -1;
    const pid_t child = fork();
    if (child == 0) _exit(body(delay));
    waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  static int compute(int unused) {
    alarm(20);
    cblas_dgemm(102, 111, 111, N, N, N, 1.0, a, N, a, N, 0.0, c, N);
    return cblas_dasum(N * N, c, 1) != 3;
  }
  static int play_round(int delay) {
    pthread_t thread;
    double dot = 0;
    pthread_create(&thread, 0, first_call, &dot);
    usleep(delay);
    const int status = in_child(compute, 0);
    pthread_join(thread, 0);
    return status != 0 ? status : dot != 5 || compute(0);
  }
  int main(int argc, char** argv) {
    int round = 0, status = 0;
    for (; round < 100 && status == 0; ++round) status = in_child(play_round, round * atoi(argv[1]));
    printf("%d rounds, status %d", round, status);
  }
)";

// The loader is locked while this runs, so the thread's call cannot end before the fork does.
constexpr const char* kForkInAConstructor = R"(
  #include <pthread.h>
  #include <stdio.h>
  #include <sys/wait.h>
  #include <unistd.h>
  double cblas_dasum();
  static pthread_t thread;
  static double sum = 3;
  static void* first_call(void* unused) { sum = 2 * cblas_dasum(1, &sum, 1); return 0; }
  __attribute__((constructor)) static void start(void) {
    pthread_create(&thread, 0, first_call, 0);
    usleep(100000);
    if (fork() == 0) _exit(0);
    wait(0);
  }
  void finish(void) { pthread_join(thread, 0); printf("%g", sum); }
)";

struct Forking : testing::Test {
  void compile(const std::string& source, const std::string& flags) {
    sandbox.write("source.c", source);
    const Outcome build = sandbox.shell({}, "cc -w -std=gnu11 -pthread source.c " + flags);
    ASSERT_EQ(build.status, 0) << build.err;
  }

  std::string output_of(const std::string& command) {
    const Outcome outcome = sandbox.shell({{"LD_PRELOAD", library_path()},
                                           {"LD_LIBRARY_PATH", build_folder() / "lib"},
                                           {"OPENBLAS_NUM_THREADS", "2"}},
                                          "timeout 300 " + command);
    EXPECT_EQ(outcome.status, 0);
    EXPECT_EQ(outcome.err, "");
    return outcome.out;
  }

  Sandbox sandbox;
};

struct ForkingEarly : Forking {
  void SetUp() override {
    if (is_sanitized()) GTEST_SKIP() << "a sanitizer's own pthread_once and locks break at a fork";
  }
};

TEST_F(ForkingEarly, WhileAnotherThreadFindsTheProgramsBlas) {
  compile(kForkDuringAFirstCall, "-lopenblas");
  EXPECT_EQ(output_of("./a.out 3"), "100 rounds, status 0");
}

TEST_F(ForkingEarly, WhileAnotherThreadLoadsOpenBlas) {
  compile(kForkDuringAFirstCall, "-Wl,--allow-shlib-undefined " + library_path());
  EXPECT_EQ(output_of("./a.out 40"), "100 rounds, status 0");
}

TEST_F(Forking, GoesAheadIfTheOtherThreadWaitsForIt) {
  compile(kForkInAConstructor, "-shared -fPIC -o extension.so");
  compile(R"(
    #include <dlfcn.h>
    int main(void) { ((void (*)(void))dlsym(dlopen("./extension.so", RTLD_NOW), "finish"))(); })",
          "");
  EXPECT_EQ(output_of("./a.out"), "6");
}

}  // namespace
}  // namespace offblas::test
