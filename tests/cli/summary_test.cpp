// Which calls of a running program the summary counts, and to whom it charges them.

#include <gmock/gmock.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "offload/report/report.hpp"
#include "tests/support/other_blas.hpp"
#include "tests/support/summary_commands.hpp"

namespace offblas::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

// Its dggev sleeps for n ms, or for ever after an event that the variable names.
constexpr const char* kSleepyLapack = R"(
  #include <signal.h>
  #include <stdlib.h>
  #include <unistd.h>
  void dgemm_();
  void dggev_(char* left, char* right, int* n, double* a, void* lda, void* b, void* ldb, void* wr, void* wi,
              void* beta, void* vl, void* ldvl, void* vr, void* ldvr, double* work, int* lwork, int* info) {
    double one = 1;
    *info = 42;
    if (*lwork == -1) return;
    dgemm_("N", "N", n, n, n, &one, a, n, a, n, &one, work, n, 1, 1);
    usleep(1000 * *n);
    if (getenv("SIGNAL")) kill(getpid(), atoi(getenv("SIGNAL"))), pause();
  }
)";

constexpr const char* kProfiledProgram = R"(
  #include <stdlib.h>
  #include <string.h>
  #include <sys/wait.h>
  #include <unistd.h>
  void dggev_(), dpotrf_();
  static double a[200 * 200], work[200 * 200];
  static void tiny(int calls) {
    for (int one = 1, info; calls-- > 0;) dpotrf_("L", &one, (double[]){4}, &one, &info, 1);
  }
  int main(int count, char** words) {
    tiny(5000);
    for (int child = 0; child < 3; ++child) {
      if (fork() == 0) tiny(1000), child == 0 ? exit(0) : child == 1 ? _exit(0) : execlp("true", "true", NULL);
      wait(NULL);
    }
    for (int n = 200, lwork = -1, info = 0; lwork <= 1; lwork += 2) {
      dggev_("N", "N", &n, a, &n, a, &n, a, a, a, a, &n, a, &n, work, &lwork, &info, 1, 1);
      if (info != 42) abort();
    }
    if (count > 1) _exit(3);
  }
)";

struct Summarising : SummaryCommands {
  void build_program() {
    sandbox.write("lapack.c", kSleepyLapack);
    sandbox.write("main.c", kProfiledProgram);
    const Outcome built =
        sandbox.shell({},
                      "cc -w -std=gnu99 -shared -fPIC lapack.c -o libsleepy.so -lopenblas && cc -w "
                      "-std=gnu99 main.c ./libsleepy.so -lopenblas");
    ASSERT_EQ(built.status, 0) << built.err;
  }
};

TEST_F(Summarising, EveryCallCountsOnceHoweverItsProcessEnds) {
  build_program();
  for (const auto& [arguments, signal, status] : {std::tuple{"", 0, 0},
                                                  {" _exit", 0, 3},
                                                  {"", SIGINT, -SIGINT},
                                                  {"", SIGTERM, -SIGTERM},
                                                  {"", SIGKILL, -SIGKILL}}) {
    for (const std::string& report : {sandbox.path("kept"), std::string()}) {
      SCOPED_TRACE(std::to_string(status) + " " + report);
      sandbox.write("kept", "");
      const Outcome outcome = offblas(std::string("run ./a.out") + arguments,
                                      {{"SIGNAL", signal != 0 ? std::to_string(signal) : ""},
                                       {"OFFBLAS_REPORT", report},
                                       {"OFFBLAS_MODE", "host"},
                                       {"TMPDIR", sandbox.path()}});
      EXPECT_EQ(outcome.status, status);
      EXPECT_THAT(outcome.err, ContainsRegex("dpotrf,[^0-9]* 0 +8000 +[1-9]"));
      EXPECT_THAT(outcome.err,
                  ContainsRegex(std::string("dggev,[^0-9]* 0 +1 [^\n]*") +
                                (signal != 0 ? "ended during the call" : "no device path")));
      EXPECT_THAT(outcome.err, HasSubstr("over 4 processes"));
      EXPECT_THAT(outcome.err, Not(HasSubstr("dgemm"))) << "it is a part of dggev";
      EXPECT_EQ(sandbox.shell({}, "ls | grep -c offblas-run").out, "0\n");
      if (report.empty()) continue;
      const nlohmann::json all = merged("kept");
      EXPECT_EQ(all["routines"]["dpotrf"]["host_calls"], 8000);
      EXPECT_GE(all["routines"]["dggev"]["host_seconds"], 0.2);
      EXPECT_GE(all["wall_seconds"], all["routines"]["dggev"]["host_seconds"]);
    }
  }
}

TEST_F(Summarising, AProcessThatOutlivesTheProgramIsCountedSoFar) {
  build_program();
  const Outcome outcome = offblas(
      "run -- sh -c 'SIGNAL=19 ./a.out & echo $! >pid; until grep -q stopped /proc/$!/status; do "
      "sleep 0.1; done; sleep 0.5'",
      {{"OFFBLAS_MODE", "host"}});
  sandbox.shell({}, "kill -9 $(cat pid)");
  EXPECT_THAT(outcome.err, ContainsRegex("dpotrf,[^0-9]* 0 +8000"));
  EXPECT_EQ(outcome.report_lines, 3) << "a live process has been taken for ended";
}

// There are enough calls that the later ones are counted without being decoded.
TEST_F(Summarising, QueriesAreNoCallsAndEachCallerIsNamed) {
  use_library_with_lapacke(sandbox, Precision::f64);
  sandbox.write("qr.c", R"(
    static double a[4], tau[2], work[99];
    int qr(int lwork) { int n = 2, info; dgeqrf_(&n, &n, a, &n, tau, work, &lwork, &info); return info; })");
  sandbox.write("main.c", R"(
    static double a[90000], b[90000], tau[2], work[99];
    int main() {
      for (int i = 0; i < 1000; ++i) {
        if (qr(-1) || qr(99)) return 1;
        if (LAPACKE_dgelqf_work(102, 2, 2, a, 2, tau, work, -1) || LAPACKE_dgelqf_work(102, 2, 2, a, 2, tau, work, 99)) return 2;
      }
      cblas_dgemm(102, 111, 111, 300, 200, 100, 1.0, a, 300, a, 300, 0.0, b, 300);
    })");
  const Outcome outcome =
      sandbox.shell({{"OFFBLAS_MODE", "host"}, {"OFFBLAS_REPORT", sandbox.path("kept")}},
                    "cc -w -std=gnu99 -shared -fPIC qr.c -o libqr.so && cc -w -std=gnu99 main.c "
                    "./libqr.so ./libhost.so -lopenblas && " +
                        cli_path() + " run ./a.out");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.err, ContainsRegex("dgeqrf, QR factorisation +libqr +0 +1000 "));
  EXPECT_THAT(outcome.err, ContainsRegex("dgelqf, LQ factorisation +a.out +0 +1000 "));
  const auto line = nlohmann::json::parse(sandbox.read("kept"));
  EXPECT_EQ(line["program"], "a.out");
  EXPECT_EQ(line["routines"]["dgeqrf"]["workspace_queries"], 1000);
  const nlohmann::json library = line["routines"]["dgemm"]["host_libraries"].at(0);
  EXPECT_THAT(library["path"].get<std::string>(), HasSubstr("blas"));
  EXPECT_EQ(library["sizes"], nlohmann::json({300, 200, 100}));
  EXPECT_NEAR(library["best_flops_per_second"].get<double>() * library["seconds"].get<double>(),
              12e6, 1);
}

// Python's threadpoolctl holds the dynamic linker's lock while it waits for other threads.
TEST_F(Summarising, NamingACallerNeedsNoLockOfTheDynamicLinker) {
  if (is_sanitized()) GTEST_SKIP() << "a sanitizer's runtime may take that lock itself";
  const std::string product =
      "double x[9] = {0}; cblas_dgemm(102, 111, 111, 1, 1, 1, 1.0, x, 1, x, 1, 0.0, x + 1, 1);";
  sandbox.write("late.c", "void* late(void* unused) {" + product + "return 0; }");
  sandbox.write("main.c", R"(
    #include <pthread.h>
    void* late(void*);
    int wait_for_call() {
      pthread_t thread;
      pthread_create(&thread, 0, late, 0);
      pthread_join(thread, 0);
      return 1;
    }
    int main() { alarm(20); )" +
                              product + "dl_iterate_phdr(wait_for_call, 0); }");
  const Outcome outcome =
      sandbox.shell({{"OFFBLAS_MODE", "host"}, {"OFFBLAS_REPORT", sandbox.path("kept")}},
                    "cc -w -std=gnu99 -shared -fPIC late.c -o liblate.so && cc -w -std=gnu99 "
                    "main.c ./liblate.so -lopenblas -pthread && " +
                        cli_path() + " run ./a.out");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const auto line = nlohmann::json::parse(sandbox.read("kept"));
  EXPECT_TRUE(line["routines"]["dgemm"]["callers"].contains(sandbox.path("liblate.so"))) << line;
}

TEST_F(Summarising, VectorRoutinesAreCountedAndKeepTheirResults) {
  sandbox.write("main.c", R"(
    #include <assert.h>
    #include <complex.h>
    double ddot_();
    float sdot_();
    double complex zdotc_();
    float complex cdotu_();
    int main() {
      int one = 1, two = 2;
      double x[] = {3, 4}, y[] = {1, 0}, band[] = {2, 4};
      float small[] = {3, 4};
      double complex z;
      for (int i = 0; i < 5000; ++i) assert(ddot_(&two, x, &one, x, &one) == 25);
      assert(sdot_(&two, small, &one, small, &one) == 25);
      assert(zdotc_(&one, x, &one, y, &one) == 3 - 4 * I);
      assert(cdotu_(&one, small, &one, small, &one) == -7 + 24 * I);
      cblas_zdotu_sub(1, x, 1, x, 1, &z);
      assert(z == -7 + 24 * I && isamax_(&two, small, &one) == 2);
      cblas_drot(1, y, 1, y + 1, 1, 0.5, -2.0);
      assert(y[0] == 0.5 && y[1] == 2);
      cblas_dgbmv(102, 111, 2, 2, 0, 0, 2.0, band, 1, x, 1, 4.0, y, 1);
      dtbsv_("L", "N", "N", &two, &(int){0}, band, &one, y, &one, 1L, 1L, 1L);
      assert(y[0] == 7 && y[1] == 10);
    })");
  const Outcome outcome =
      sandbox.shell({{"OFFBLAS_REPORT", sandbox.path("kept")}},
                    "cc -w -std=gnu99 main.c -lopenblas && " + cli_path() + " run ./a.out");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const nlohmann::json routines = merged("kept")["routines"];
  EXPECT_EQ(routines.at("ddot")["host_reasons"]["vector_routine"]["calls"], 5000);
  EXPECT_TRUE(routines.at("ddot")["packages"].contains("a.out"));
  for (const char* name : {"sdot", "zdotc", "cdotu", "zdotu", "isamax", "drot", "dgbmv", "dtbsv"})
    EXPECT_EQ(routines.at(name)["host_calls"], 1) << name;
}

// A BLAS whose cblas_dasum calls its own dasum_, as the reference BLAS's does. dasum_ notes whether
// it was reached by a jump, in which case it returns straight to the program.
constexpr const char* kObservantBlas = R"(
  #define _GNU_SOURCE
  #include <dlfcn.h>
  #include <string.h>
  __thread void* returned_to;
  int was_jumped_to(void) {
    Dl_info info;
    return dladdr(returned_to, &info) && strstr(info.dli_fname, "a.out");
  }
  double dasum_(int* n, double* x, int* step) {
    returned_to = __builtin_return_address(0);
    return *n * x[0];
  }
  double cblas_dasum(int n, double* x, int step) { return dasum_(&n, x, &step); })";

// Makes brief calls: on the main thread, on more threads than can have counters of their own, and
// in a child whose few calls are all brief. A last thread, which needs counters that another has
// returned, prints how many calls were jumps.
constexpr const char* kBriefCalls = R"(
  #include <assert.h>
  #include <pthread.h>
  #include <stdio.h>
  #include <unistd.h>
  double dasum_(), cblas_dasum(), cblas_dnrm2(), x[] = {3, 4};
  void call(int times) {
    for (int one = 1, two = 2; times-- > 0;) {
      double c = 0;
      assert(cblas_dasum(2, x, 1) == 6 && cblas_dnrm2(2, x, 1) == 5);
      cblas_dgemm(102, 111, 111, 1, 1, 2, 2.0, x, 1, x, 2, 0.0, &c, 1);
      assert(c == 50 && dasum_(&two, x, &one) == 6);
    }
  }
  pthread_barrier_t all_have_called;
  void* run(void* unused) { return call(2000), pthread_barrier_wait(&all_have_called), unused; }
  void* count_jumps(void* unused) {
    int brief_jumps = 0, long_jumps = 0;
    call(2000);
    for (int i = 0; i < 1000; ++i) call(1), brief_jumps += was_jumped_to();
    for (int i = 0; i < 1000; ++i) dasum_(&(int){8193}, x, &(int){0}), long_jumps += was_jumped_to();
    return printf("%d %d", brief_jumps, long_jumps), unused;
  }
  int main() {
    pthread_t threads[40];
    call(9000);
    pthread_barrier_init(&all_have_called, 0, 40);
    for (int i = 0; i < 40; ++i) pthread_create(&threads[i], 0, run, 0);
    for (int i = 0; i < 40; ++i) pthread_join(threads[i], 0);
    if (fork() == 0) call(100), _exit(0);
    wait(0);
    pthread_create(threads, 0, count_jumps, 0), pthread_join(threads[0], 0);
  })";

TEST_F(Summarising, BriefCallsAreCountedExactlyThoughMostOnlyJumpToTheHost) {
  sandbox.write("blas.c", kObservantBlas);
  sandbox.write("main.c", kBriefCalls);
  const Outcome outcome =
      sandbox.shell({{"OFFBLAS_REPORT", sandbox.path("kept")}},
                    "cc -w -shared -fPIC blas.c -o libobservant.so && "
                    "cc -w -std=gnu99 main.c ./libobservant.so -lopenblas -pthread && " +
                        cli_path() + " run ./a.out");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  // One brief call in 256 is timed, and so cannot be a jump.
  EXPECT_THAT(outcome.out, testing::MatchesRegex("99[4-7] 0"));
  const nlohmann::json routines = merged("kept")["routines"];
  constexpr int kRounds = 9000 + 40 * 2000 + 100 + 3000;
  EXPECT_EQ(routines.at("dasum")["host_calls"], 2 * kRounds + 1000) << "nested calls do not count";
  EXPECT_EQ(routines.at("dnrm2")["host_calls"], kRounds);
  EXPECT_EQ(routines.at("dgemm")["host_calls"], kRounds);
}

TEST_F(Summarising, CountingGoesOnAfterJumpsOutOfSmallCalls) {
  sandbox.write("main.c", R"(
    #include <setjmp.h>
    #include <signal.h>
    #include <unistd.h>
    double x[9000];
    sigjmp_buf outside;
    void jump(int signal) { siglongjmp(outside, 1); }
    int main() {
      static volatile int rounds;
      for (int i = 0; i < 5000; ++i) cblas_ddot(1, x, 1, x, 1), cblas_ddot(0, x, 1, x, 1);
      sigaction(SIGALRM, &(struct sigaction){.sa_handler = jump}, 0);
      sigsetjmp(outside, 1);
      if (rounds++ == 3000) return 0;
      cblas_dasum(9000, x, 1);
      // Only the first of these two calls is brief.
      for (ualarm(20, 0);;) cblas_ddot(1, x, 1, x, 1), cblas_ddot(0, x, 1, x, 1);
    })");
  const Outcome outcome =
      sandbox.shell({{"OFFBLAS_REPORT", sandbox.path("kept")}, {"OPENBLAS_NUM_THREADS", "1"}},
                    "cc -w -std=gnu99 main.c -lopenblas && " + cli_path() + " run ./a.out");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(merged("kept")["routines"].at("dasum")["host_calls"], 3000);
}

TEST_F(Summarising, AnInnerCallOnTheDeviceHasItsOwnRow) {
  build_program();
  sandbox.write("main.c", R"(
    static double a[40000], work[40000];
    int main() { int n = 200, info; dggev_("N", "N", &n, a, &n, a, &n, a, a, a, a, &n, a, &n, work, &n, &info, 1, 1); })");
  ASSERT_EQ(sandbox.shell({}, "cc -w -std=gnu89 main.c ./libsleepy.so").status, 0);
  const Outcome outcome = offblas(
      "run ./a.out", {{"OFFBLAS_MODE", "device"}, {"OFFBLAS_REPORT", sandbox.path("kept")}});
  EXPECT_THAT(outcome.err, ContainsRegex("dgemm,[^0-9]* 1 +0"));
  const nlohmann::json all = merged("kept"), &process = all["processes"][0];
  EXPECT_LE(process["device_seconds"].get<double>() + process["host_seconds"].get<double>(),
            all["wall_seconds"])
      << "its time is counted twice";
}

TEST_F(Summarising, TheLogNamesEachCallOnceAndPredictsForNoMissingDevice) {
  build_program();
  Environment variables = no_driver();
  variables.insert({{"OFFBLAS_LOG", "calls"},
                    {"OFFBLAS_HOME", sandbox.path("fresh")},
                    {"LD_PRELOAD", library_path()}});
  const std::string log =
      sandbox.shell(variables, "./a.out; " + (build_folder() / "bench/matmul 600 d 1").string())
          .err;
  EXPECT_EQ(count_of("dpotrf 1x1x1: host", log), 8000);
  EXPECT_EQ(count_of("dggev: workspace query", log), 1);
  EXPECT_EQ(count_of("dggev 200: host", log), 1);
  EXPECT_EQ(count_of("dgemm ", log), 1);
  EXPECT_EQ(count_of("on the device", log), 0);
}

TEST_F(Summarising, CallsOfSeveralThreadsAtOnceAreRecordedAsOverlapping) {
  const auto ledger = std::make_unique<Ledger>();
  const Nanoseconds now = nanoseconds_on(), second = 1'000'000'000;
  const auto overlap_at = [&](Nanoseconds end) {
    return nlohmann::json::parse(ledger->line(end))["overlapped_seconds"].get<double>();
  };
  ledger->begin(now - 100 * second, {}, "");
  ledger->open_call(0, {0, "dgemm"}, now - 90 * second);
  EXPECT_EQ(overlap_at(now), 0);
  ledger->open_call(1, {0, "dgemm"}, now - 50 * second);
  ledger->open_call(2, {0, "dgemm"}, now - 20 * second);
  EXPECT_NEAR(overlap_at(now), 70, 1e-9);
  ledger->close_call(0);
  ledger->close_call(2);
  const double until_closed = 70 + 2 * in_seconds(nanoseconds_on() - now);
  EXPECT_THAT(overlap_at(now + 1000 * second),
              testing::AllOf(testing::Ge(70), testing::Le(until_closed)));
}

TEST_F(Summarising, NoSummaryIsGivenOrPromisedWhereThereCanBeNone) {
  EXPECT_THAT(offblas("run no-such-program").err,
              AllOf(HasSubstr("cannot run"), Not(HasSubstr("no BLAS calls"))));
  EXPECT_THAT(offblas("run --as h100 true", {{"OFFBLAS_REPORT", "/dev/null"}}).err,
              HasSubstr("OFFBLAS_REPORT must be a file"));
}

TEST_F(Summarising, AnUntimedRoutineHasNoTime) {
  sandbox.write(
      "old",
      "\xef\xbb\xbf"
      R"({"pid": 7, "faults": 0, "routines": {"sdot": {"device_calls": 0, "host_calls": 9, "host_seconds": 0.0}}})"
      "\r\n");
  const std::string text = offblas("report old").out;
  EXPECT_THAT(text, ContainsRegex("sdot,[^0-9]* 0 +9 +- +- +-\n"));
  EXPECT_THAT(text, Not(HasSubstr("0.0")));
}

}  // namespace
}  // namespace offblas::test
