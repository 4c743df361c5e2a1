// Each program must print the same with the preload as without.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/support/sandbox.hpp"

namespace offblas::test {
namespace {

using testing::HasSubstr;

// Adds MARK to results other than the probes', to say which library it is. INT is its integer.
constexpr const char* kSmallLapack = R"(
  #include <complex.h>
  INT idamax_(INT* n) { return *n > 0 ? 2 : 0; }
  double dasum_(INT* n) { return MARK + *n; }
  void dgemm_(char* ta, char* tb, INT* m, INT* n, INT* k, double* alpha, double* a, INT* lda,
              double* b, INT* ldb, double* beta, double* c, INT* ldc) {
    *c = *alpha * *a * *b + *beta * *c + (*alpha == 1 ? MARK : 0);
  }
  void dgetrf_(INT* m, INT* n, double* a, INT* lda, INT* pivots, INT* info) {
    const double low = a[0] / a[1], top = a[2];
    a[0] = a[1], a[1] = low, a[2] = a[3], a[3] = top - low * a[2];
    pivots[0] = pivots[1] = 2, *info = a[0] == 2 ? 0 : MARK;
  }
  #ifdef BY_POINTER
  void zdotu_(double complex* result, INT* n) { *result = *n * (MARK + I); }
  #else
  double complex zdotu_(INT* n) { return *n * (MARK + I); }
  #endif
)";

// Every call of it is a tail call, and one goes through a table, as f2py's do.
constexpr const char* kTailCaller = R"(
  #include <complex.h>
  void dgetrf_(), dgemm_();
  double dasum_();
  double complex zdotu_();
  static INT one[2] = {1, -1}, two = 2;
  static double x[2] = {1, 0};
  double (*table[])() = {dasum_};
  void lu(double* a, void* pivots, void* info) { dgetrf_(&two, &two, a, &two, pivots, info); }
  double sum(void) { return table[0](one, x, one); }
  double complex dot(void) { return zdotu_(one, x, one, x, one); }
  double product(void) { double c = 0; dgemm_("N", "N", one, one, one, x, x, one, x, one, x, &c, one); return c; }
)";

// Its arguments are steps: load NAME with mode `n`ow, `l`azy or `g`lobal; `c`all; `u`nload; or run
// a `s`hell command.
constexpr const char* kPluginHost = R"(
  #include <complex.h>
  #include <dlfcn.h>
  #include <stdio.h>
  #include <stdlib.h>
  int main(int argc, char** argv) {
    for (char** step = argv + 1; *step; ++step) {
      const char kind = **step, *name = *step + 1;
      if (kind == 's') { if (system(name)) return 1; continue; }
      void* plugin = dlopen(name, kind == 'n' ? RTLD_NOW : kind == 'l' ? RTLD_LAZY :
                                  kind == 'g' ? RTLD_NOW | RTLD_GLOBAL : RTLD_LAZY | RTLD_NOLOAD);
      if (!plugin) return puts(dlerror()), 1;
      if (kind == 'c') {
        double a[] = {1, 3, 2, 4};
        long pivots[2] = {-1, -1}, info = -1;
        ((void (*)())dlsym(plugin, "lu"))(a, pivots, &info);
        const double complex dot = ((double complex (*)(void))dlsym(plugin, "dot"))();
        printf("%lx %lx %lx %g %g%+g %g\n", pivots[0], pivots[1], info,
               ((double (*)(void))dlsym(plugin, "sum"))(), creal(dot), cimag(dot),
               ((double (*)(void))dlsym(plugin, "product"))());
      }
      if (kind == 'c' || kind == 'u') dlclose(plugin);
      if (kind == 'u') dlclose(plugin);
    }
    return dlerror() != 0;
  }
)";

struct Binding : testing::Test {
  void build(const std::string& commands) {
    const Outcome outcome = sandbox.shell(
        {}, "set -e; lib() { cc -w -std=gnu11 -O2 -shared -fPIC \"$@\"; }\n" + commands);
    ASSERT_EQ(outcome.status, 0) << outcome.err;
  }

  void build_plugins() {
    sandbox.write("lapack.c", kSmallLapack);
    sandbox.write("plugin.c", kTailCaller);
    sandbox.write("host.c", kPluginHost);
    build(R"(
      pair() {
        lib $2 lapack.c -o lib$1.so
        lib $2 plugin.c -o $1.so -L. -l$1 -Wl,-rpath,$PWD
      }
      pair narrow "-DINT=int -DMARK=100"
      pair other "-DINT=int -DMARK=200 -Wl,-z,now -fno-plt"
      pair wide "-DINT=long -DMARK=300"
      lib -DINT=int -DMARK=400 -DBY_POINTER lapack.c -o libintel.so
      cc -std=gnu11 host.c -o host)");
  }

  // Also when every call takes the long way, as it does while calls are counted.
  std::string expect_no_difference(const std::string& command) {
    const Outcome plain = sandbox.shell({}, command);
    EXPECT_EQ(plain.status, 0) << plain.out << plain.err;
    for (const std::string& report : {std::string(), sandbox.path("report")}) {
      const Outcome preloaded =
          sandbox.shell({{"LD_PRELOAD", library_path()}, {"OFFBLAS_REPORT", report}}, command);
      EXPECT_EQ(preloaded.status, 0);
      EXPECT_EQ(preloaded.out, plain.out) << command;
      EXPECT_EQ(preloaded.err, plain.err);
    }
    return plain.out;
  }

  Sandbox sandbox;
};

TEST_F(Binding, TailCallsReachTheirOwnLibrary) {
  build_plugins();
  for (const std::string mode : {" n", " l"}) {
    std::string loads;
    for (const char* plugin : {"./narrow.so", "./wide.so", "./other.so"}) loads += mode + plugin;
    EXPECT_THAT(
        expect_no_difference("./host" + loads + " c./wide.so c./other.so c./narrow.so c./wide.so"),
        testing::StartsWith("2 2 12c "));
  }
}

TEST_F(Binding, AGlobalLibraryServesOnlyTheSlotsThatAreBoundAfterIt) {
  build_plugins();
  EXPECT_THAT(expect_no_difference("./host n./narrow.so g./libintel.so c./narrow.so"),
              HasSubstr(" 100+1 "));
  // As MKL does at its first call, it becomes global long after it was loaded.
  expect_no_difference("./host n./libintel.so n./narrow.so g./libintel.so c./narrow.so");
  EXPECT_THAT(
      expect_no_difference("./host g./libother.so n./narrow.so u./libother.so c./narrow.so"),
      HasSubstr(" 200+1 "));
  EXPECT_THAT(expect_no_difference("./host l./narrow.so g./libother.so c./narrow.so"),
              HasSubstr(" 101 200+1 "));
}

TEST_F(Binding, AConfiguredLibraryThatMakesItselfGlobalChangesNoConvention) {
  build_plugins();
  sandbox.write("promote.c", R"(
    #include <dlfcn.h>
    __attribute__((constructor)) static void promote(void) { dlopen("./libintel.so", RTLD_NOW | RTLD_GLOBAL); })");
  build("lib promote.c -o libpromote.so -Wl,--no-as-needed ./libintel.so");
  const Outcome outcome =
      sandbox.shell({{"LD_PRELOAD", library_path()}, {"OFFBLAS_HOST_BLAS", "./libpromote.so"}},
                    "./host n./narrow.so c./narrow.so n./other.so c./other.so");
  EXPECT_THAT(outcome.out, testing::ContainsRegex(" 401 100\\+1 401\n.* 401 200\\+1 401\n"));
}

TEST_F(Binding, ALibraryUsesTheBlasOfThePluginThatLoadedIt) {
  build_plugins();
  build(
      "lib -DINT=long plugin.c -o libbare.so; lib -x c /dev/null -x none -o root.so "
      "-Wl,--no-as-needed "
      "./libbare.so ./libwide.so");
  EXPECT_THAT(expect_no_difference("./host n./root.so c./root.so"), HasSubstr(" 300+1 "));
}

TEST_F(Binding, APluginAndItsBlasCanBeReplaced) {
  build_plugins();
  build(R"(lib -DINT=int -DMARK=1 plugin.c lapack.c -o v1.so
           lib -DINT=long -DMARK=2 plugin.c lapack.c -o v2.so)");
  for (const std::string mode : {" n", " l"}) {
    std::string steps;
    for (const char* version : {"narrow", "wide", "v1", "v2", "other"})
      steps.append(" 'scp ")
          .append(version)
          .append(".so p.so'")
          .append(mode)
          .append("./p.so c./p.so u./p.so 'srm p.so'");
    expect_no_difference("./host" + steps);
  }
}

TEST_F(Binding, ReloadingNeverRunsOutOfTrampolines) {
  build_plugins();
  expect_no_difference(
      "./host $(for i in $(seq 1100); do echo n./wide.so c./wide.so u./wide.so n./narrow.so "
      "c./narrow.so u./narrow.so; done) | uniq -c | md5sum");
}

TEST_F(Binding, ALibraryWithAnotherConventionIsLeftAlone) {
  if (sandbox.shell({}, "command -v gfortran").status != 0) SKIP_FOR_LACK_OF("gfortran");
  sandbox.write("own.F90", R"(
    subroutine GEMM(ta, tb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
      character ta, tb; ELEMENT alpha, beta, a(lda, *), b(ldb, *), c(ldc, *)
      c(:m, :n) = alpha * matmul(a(:m, :k), b(:k, :n)) + beta * c(:m, :n)
    end
    ELEMENT function DOT(n, x, incx, y, incy)
      ELEMENT x(*), y(*); DOT = sum(x(:n) * y(:n))
    end
    subroutine GETRF(m, n, a, lda, pivots, info)
      ELEMENT a(lda, *); integer pivots(*)
      a(:m, :n) = 2 * a(:m, :n); pivots(:n) = 1; info = 0
    end
    integer function idamax(n)
      idamax = merge(2, 0, n > 0)
    end)");
  sandbox.write("main.F90", R"(
    ELEMENT a(100, 100), c(100, 100), one; ELEMENT, external :: DOT; integer pivots(100)
    a = 1; c = -1; one = 1
    call GEMM('N', 'N', 100, 100, 100, one, a, 100, a, 100, one, c, 100)
    call GETRF(100, 100, a, 100, pivots, info)
    one = DOT(10000, a, 1, a, 1); print *, c(100, 100), one, pivots(100)
    end)");
  sandbox.environment["OFFBLAS_MODE"] = "device";
  for (const std::string names : {"-DELEMENT=real -DGEMM=sgemm -DDOT=sdot -DGETRF=sgetrf",
                                  "-DELEMENT=complex -DGEMM=cgemm -DDOT=cdotu -DGETRF=cgetrf"}) {
    for (const char* flag :
         {" -fdefault-real-8", " -ff2c -fno-second-underscore", " -fdefault-integer-8"}) {
      const std::string compile = fmt::format("gfortran -w {}{}", names, flag);
      build(fmt::format("{0} -shared -fPIC own.F90 -o libown.so; {0} main.F90 ./libown.so -o own",
                        compile));
      EXPECT_THAT(expect_no_difference("./own"), HasSubstr("99.0"));
    }
  }
}

// As libblastrampoline and FlexiBLAS do, it defines the names itself, and asks its back end's
// width.
constexpr const char* kDispatcher = R"(
  #include <dlfcn.h>
  #include <stdlib.h>
  static int (*idamax)();
  static double (*ddot)();
  int idamax_(void* n, void* x, void* incx) { return idamax(n, x, incx); }
  double ddot_(void* n, void* x, void* incx, void* y, void* incy) { return ddot(n, x, incx, y, incy); }
  void* own_names[] = {idamax_, ddot_};
  int lbt_forward(const char* path) {
    void* back_end = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    int (*probe)() = dlsym(back_end, "idamax_"), n = 3, one = 1;
    if (probe(&n, (double[]){1, 2, 1}, &one) != 2) abort();
    idamax = probe, ddot = dlsym(back_end, "ddot_");
  }
)";

// FlexiBLAS passes on LAPACK too, loads its back end in a constructor, and first probes how that
// returns complex numbers. The back end's own inner calls then lead to FlexiBLAS again.
TEST_F(Binding, ADispatchersCallsReachTheDevice) {
  if (is_sanitized()) GTEST_SKIP() << "a sanitizer's runtime cannot be loaded late";
  sandbox.write("flexi.c", R"(
    #include <complex.h>
    #include <dlfcn.h>
    #include <stdlib.h>
    #define PASS_ON(name) static long (*real_##name)(); \
      long name(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k, long l, long m) { \
        return real_##name(a, b, c, d, e, f, g, h, i, j, k, l, m, 1, 1); }
    #define NAMES(X) X(dgemm_) X(dgetrf_) X(dgesv_) X(dgeqrf_) X(dgelsy_) X(isamax_) X(idamax_)
    NAMES(PASS_ON)
    void flexiblas_switch(void) {}
    __attribute__((constructor)) static void load(void) {
      void* back_end = dlopen(getenv("FLEXIBLAS"), RTLD_NOW | RTLD_LOCAL);
      long zero = 0, length = 0xffffffff00000003, one = 1;
      double complex result = I, nothing = 0;
      ((void (*)())dlsym(back_end, "zdotc_"))(&result, &zero, &nothing, &zero, &nothing, &zero);
      if (result != I || ((int (*)())dlsym(back_end, "isamax_"))(&length, (float[]){1, 9, 1}, &one) != 2) abort();
      #define LOOK_UP(name) real_##name = dlsym(back_end, #name);
      NAMES(LOOK_UP)
    })");
  sandbox.write("main.c", R"(
    #include <stdio.h>
    int main(void) {
      int n = 2, one = 1, info, rank, lwork = 99, pivots[2] = {0};
      double a[] = {2, 0, 0, 4}, x[] = {2, 8}, y[2], work[99], unit = 1, zero = 0;
      dgesv_(&n, &one, a, &n, pivots, x, &n, &info);
      dgemm_("N", "N", &n, &one, &n, &unit, a, &n, x, &n, &zero, y, &n);
      dgelsy_(&n, &n, &one, a, &n, y, &n, pivots, &zero, &rank, work, &lwork, &info);
      printf("%g %g %g %g", x[0], x[1], y[0], y[1]);
    })");
  build("lib flexi.c -o libflexi.so; cc -w -std=gnu89 main.c ./libflexi.so");
  for (const std::string& launcher : {std::string(), cli_path() + " run -q "}) {
    for (const std::string mode : {"auto", "device"}) {
      const Outcome outcome = sandbox.shell({{"FLEXIBLAS", library_path()}, {"OFFBLAS_MODE", mode}},
                                            launcher + "./a.out");
      EXPECT_EQ(outcome.out, "1 2 1 2") << outcome.err;
      for (const char* routine : {"dgesv", "dgemm"})
        EXPECT_EQ((mode == "auto" ? outcome.host_calls : outcome.device_calls).at(routine), 1)
            << launcher << routine;
    }
  }
}

TEST_F(Binding, ItCanBeADispatchersBackEnd) {
  sandbox.write("dispatcher.c", kDispatcher);
  sandbox.write("main.c", R"(
    #include <stdio.h>
    double ddot_();
    int main(int argc, char** argv) {
      double x[] = {1, 2, 3};
      int n = 3, one = 1;
      for (int i = 1; i < argc; ++i) {
        lbt_forward(argv[i]);
        printf("%g %d;", ddot_(&n, x, &one, x, &one), idamax_(&n, x, &one));
      }
    })");
  if (is_sanitized()) GTEST_SKIP() << "a sanitizer's runtime cannot be loaded late";
  for (const std::string flags : {"", "-fno-optimize-sibling-calls"}) {
    build("lib dispatcher.c -o libdispatcher.so " + flags +
          "; cc -w -std=gnu99 main.c ./libdispatcher.so");
    EXPECT_EQ(expect_no_difference("./a.out " + library_path()), "14 3;");
    EXPECT_EQ(expect_no_difference("./a.out libopenblas.so.0 " + library_path()), "14 3;14 3;");
  }
}

TEST_F(Binding, ACallThatNothingCanComputeEndsTheProgram) {
  for (const char* name : {"openblas.so.0", "blas.so.3", "cblas.so.3", "lapack.so.3",
                           "openblas64.so.0", "blas64.so.3", "cblas64.so.3", "lapack64.so.3"})
    sandbox.write(std::string("hidden/lib") + name, "");
  sandbox.write("main.c",
                "int main(void) { long n = 1; double x = 3; NAME(&n, &x, &x, &n, &x, &x); }");
  for (const auto& [name, advice] : Environment{{"dscal_64_", "OpenBLAS with 64"},
                                                {"cblas_dnrm264_", "OpenBLAS with 64"},
                                                {"zgetrf_64_", "OpenBLAS with 64"},
                                                {"sswap_", "OpenBLAS or"},
                                                {"dpotrf_", "OpenBLAS or"}}) {
    build("cc -w -std=gnu99 -DNAME=" + name + " main.c -Wl,--allow-shlib-undefined " +
          library_path());
    const Outcome outcome = sandbox.shell({{"LD_PRELOAD", library_path()},
                                           {"LD_LIBRARY_PATH", sandbox.path("hidden")},
                                           {"OFFBLAS_LOG", "off"}},
                                          "./a.out");
    EXPECT_EQ(outcome.status, 127);
    EXPECT_THAT(outcome.err, testing::AllOf(HasSubstr(name), HasSubstr(advice)));
  }
}

TEST_F(Binding, TheStandInOffersWhatIsBehindIt) {
  if (is_sanitized()) GTEST_SKIP() << "the sanitizer's runtime must be loaded first";
  sandbox.write("main.c", R"(
    #include <dlfcn.h>
    #include <stdio.h>
    int main(void) {
      openblas_set_num_threads(1);
      int (*count)(void) = dlsym(dlopen("libopenblas.so.0", RTLD_NOW), "openblas_get_num_threads");
      printf("%d %d %d", count(), !!dlsym(dlopen("libblas.so.3", RTLD_NOW), "cblas_domatcopy"),
             !!dlsym(dlopen(0, RTLD_NOW), "vendors_own_function"));
    })");
  sandbox.write("vendor.c", "void vendors_own_function(void) {}");
  const std::string folder = build_folder() / "lib/offblas";
  build("cc -w -std=gnu99 main.c -L" + folder +
        " -lblas; lib vendor.c -o vendor.so -Wl,--no-as-needed -lopenblas");
  sandbox.environment["LD_LIBRARY_PATH"] = folder;
  sandbox.environment["OPENBLAS_NUM_THREADS"] = "2";
  EXPECT_EQ(sandbox.shell({}, "./a.out").out, "1 1 0");
  const Outcome configured = sandbox.shell({{"OFFBLAS_HOST_BLAS", "./vendor.so"}}, "./a.out");
  EXPECT_EQ(configured.out + configured.err, "1 1 1");
}

}  // namespace
}  // namespace offblas::test
