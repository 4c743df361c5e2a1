// offblas behind FlexiBLAS, on a system whose libraries are laid out as Fedora's.

#include <gmock/gmock.h>

#include "tests/support/sandbox.hpp"

namespace offblas::test {
namespace {

// Like FlexiBLAS, it calls its back end from its constructor, before its own routines can work.
constexpr const char* kFlexiBlasModel = R"(
  #include <dlfcn.h>
  #include <stdlib.h>
  static int (*idamax)(), (*get_threads)();
  static void (*set_threads)();
  int idamax_(void* n, void* x, void* incx) { return idamax(n, x, incx); }
  int flexiblas_get_num_threads(void) { return get_threads ? get_threads() : 1; }
  void flexiblas_set_num_threads(int count) { if (set_threads) set_threads(count); }
  void flexiblas_switch(void) {}
  __attribute__((constructor)) static void load(void) {
    void* back_end = dlopen(getenv("FLEXIBLAS"), RTLD_NOW | RTLD_LOCAL);
    get_threads = dlsym(back_end, "hook_get_num_threads");
    set_threads = dlsym(back_end, "hook_set_num_threads");
    int (*probe)() = dlsym(back_end, "idamax_"), n = 3, one = 1;
    if (probe(&n, (double[]){1, 2, 1}, &one) != 2) abort();
    idamax = probe;
  }
)";

// Its thread count starts at THREADS, which tells the builds apart.
constexpr const char* kOpenBlasModel = R"(
  static int threads = THREADS;
  int openblas_get_num_threads(void) { return threads; }
  void openblas_set_num_threads(int count) { threads = count; }
  int idamax_(int* n) { return *n > 0 ? 2 : 0; }
  void dgemm_(char* ta, char* tb, int* m, int* n, int* k, double* alpha, double* a, int* lda,
              double* b, int* ldb, double* beta, double* c) {
    *c = *alpha * *a * *b + *beta * *c;
  }
)";

// Prints the BLAS's thread count, and then that and the copy threads' under a limit of one.
constexpr const char* kThreadLimiter = R"(
  #include <dlfcn.h>
  #include <stdio.h>
  #include <stdlib.h>
  int main(void) {
    int (*copy_threads)() = dlsym(dlopen(getenv("FLEXIBLAS"), RTLD_NOW), "offblas_get_num_threads");
    printf("%d ", flexiblas_get_num_threads());
    flexiblas_set_num_threads(1);
    printf("%d %d", flexiblas_get_num_threads(), copy_threads());
  }
)";

struct FlexiBlas : testing::Test {
  void SetUp() override {
    if (is_sanitized()) GTEST_SKIP() << "a sanitizer's runtime cannot be loaded late";
    sandbox.write("flexiblas.c", kFlexiBlasModel);
    sandbox.write("openblas.c", kOpenBlasModel);
    sandbox.write("main.c", kThreadLimiter);
    // An empty file hides the system's library of that name.
    const Outcome build = sandbox.shell({}, R"(set -e
      touch libopenblasp.so.0 libopenblaso.so.0 libopenblas.so.0 libcblas.so.3 liblapack.so.3 liblapacke.so.3
      cc -w -std=gnu99 -shared -fPIC flexiblas.c -o libflexiblas.so.3
      ln -s libflexiblas.so.3 libblas.so.3
      cc -w -std=gnu89 main.c ./libflexiblas.so.3)");
    ASSERT_EQ(build.status, 0) << build.err;
    sandbox.environment["LD_LIBRARY_PATH"] = sandbox.path();
    sandbox.environment["FLEXIBLAS"] = library_path();
  }

  void install_openblas(const std::string& file, int threads) {
    sandbox.shell(
        {}, "cc -w -shared -fPIC openblas.c -DTHREADS=" + std::to_string(threads) + " -o " + file);
  }

  Sandbox sandbox;
};

TEST_F(FlexiBlas, IsNeverTheHostOfItsOwnBackEnd) {
  const Environment preload{{"LD_PRELOAD", library_path()}};
  for (const Environment& variables : {Environment{}, preload}) {
    const Outcome as_system_blas = sandbox.shell(variables, "./a.out");
    EXPECT_EQ(as_system_blas.status, 127);
    EXPECT_THAT(as_system_blas.err, testing::HasSubstr("install OpenBLAS or set"));
  }
  install_openblas("libopenblas.so.0", 5);
  for (const Environment& variables : {Environment{}, preload}) {
    const Outcome configured =
        sandbox.shell(variables, "OFFBLAS_HOST_BLAS=libflexiblas.so.3 ./a.out");
    EXPECT_EQ(configured.out, "5 1 1");
    EXPECT_THAT(configured.err, testing::HasSubstr("it passes its calls on to offblas"));
  }
}

TEST_F(FlexiBlas, ControlsTheThreadsOfTheBestOpenBlasAndOurOwn) {
  int threads = 5;
  for (const char* better : {"libopenblas.so.0", "libopenblaso.so.0", "libopenblasp.so.0"}) {
    install_openblas(better, ++threads);
    const Outcome outcome = sandbox.shell({}, "./a.out");
    EXPECT_EQ(outcome.out + outcome.err, std::to_string(threads) + " 1 1") << better;
  }
}

}  // namespace
}  // namespace offblas::test
