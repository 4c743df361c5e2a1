#include <gmock/gmock.h>

#include "tests/support/sandbox.hpp"

namespace offblas::test {
namespace {

using testing::HasSubstr;

// A BLAS whose results say which one it is, and what it read, unless it is probed. INT is its
// integer.
constexpr const char* kMarkedBlas = R"(
  #include <complex.h>
  INT idamax_(INT* n) { return *n > 0 ? 2 : 0; }
  double dasum_(INT* n) { return MARK + *n; }
  void dgemm_(char* ta, char* tb, INT* m, INT* n, INT* k, double* alpha, double* a, INT* lda,
              double* b, INT* ldb, double* beta, double* c, INT* ldc) {
    *c = *alpha == 1 ? MARK + *m : *alpha * *a * *b + *beta * *c;
  }
  void zgemm_(char* ta, char* tb, INT* m, INT* n, INT* k, double complex* alpha, double complex* a,
              INT* lda, double complex* b, INT* ldb, double complex* beta, double complex* c) {
    *c = *alpha * *a * *b + *beta * *c;
  }
  #ifdef BY_POINTER
  void zdotu_(double complex* result, INT* n) { *result = *n * (MARK + I); }
  #else
  double complex zdotu_(INT* n) { return MARK + *n * I; }
  #endif
)";

// An extension that calls its own BLAS.
constexpr const char* kExtension = R"(
  #include <complex.h>
  #include <stdio.h>
  double dasum_();
  void dgemm_();
  void run(void) {
    INT one[2] = {1, -1};
    double x[2] = {1, 0}, c = 0;
    double complex dot;
    dgemm_("N", "N", one, one, one, x, x, one, x, one, x, &c, one);
  #ifdef BY_POINTER
    void zdotu_();
    zdotu_(&dot, one, x, one, x, one);
  #else
    double complex zdotu_();
    dot = zdotu_(one, x, one, x, one);
  #endif
    printf("%g %g %g%+g;", c, dasum_(one, x, one), creal(dot), cimag(dot));
  }
)";

// Loads each extension late and locally, as Python does, and then calls them all again.
constexpr const char* kInterpreter = R"(
  #include <dlfcn.h>
  int main(int argc, char** argv) {
    for (int i = 0; i < 2 * (argc - 1); ++i) {
      ((void (*)(void))dlsym(dlopen(argv[1 + i % (argc - 1)], RTLD_NOW | RTLD_LOCAL), "run"))();
    }
    return dlerror() != 0;
  }
)";

struct Finder : testing::Test {
  void SetUp() override {
    sandbox.write("blas.c", kMarkedBlas);
    sandbox.write("extension.c", kExtension);
    sandbox.write("interpreter.c", kInterpreter);
    const Outcome build = sandbox.shell({}, R"(set -e
      pair() {
        cc -w -std=gnu11 -shared -fPIC $2 blas.c -o lib$1.so
        cc -w -std=gnu11 -shared -fPIC $2 extension.c -o $1.so -L. -l$1 -Wl,-rpath,$PWD
      }
      pair narrow "-DINT=int -DMARK=100"
      pair other "-DINT=int -DMARK=200"
      pair wide "-DINT=long -DMARK=300"
      pair pointer "-DINT=int -DMARK=400 -DBY_POINTER"
      cc interpreter.c -o interpreter)");
    ASSERT_EQ(build.status, 0) << build.err;
  }

  Outcome interpret(const std::string& extensions, Environment variables = {}) {
    variables.insert({"LD_PRELOAD", library_path()});
    Outcome outcome = sandbox.shell(variables, "./interpreter " + extensions);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome;
  }

  static std::string twice(const std::string& text) { return text + text; }

  Sandbox sandbox;
};

TEST_F(Finder, EachExtensionKeepsItsOwnBlasWidthAndConvention) {
  const Outcome outcome = interpret("./narrow.so ./wide.so ./pointer.so ./other.so");
  EXPECT_EQ(outcome.out, twice("101 101 100+1;301 301 300+1;401 401 400+1;201 201 200+1;"));
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(outcome.host_calls.at("dgemm"), 8);
}

TEST_F(Finder, BothWidthsOfThePlainNamesReachTheDevice) {
  const Outcome outcome = interpret("./wide.so ./narrow.so", {{"OFFBLAS_MODE", "device"}});
  EXPECT_EQ(outcome.out, twice("1 301 300+1;1 101 100+1;"));
  EXPECT_EQ(outcome.all_device_calls(), 4);
}

TEST_F(Finder, TheConfiguredLibraryComesFirst) {
  const Outcome outcome =
      interpret("./narrow.so", {{"OFFBLAS_HOST_BLAS", sandbox.path("libother.so")}});
  EXPECT_EQ(outcome.out, twice("201 201 200+1;"));
  EXPECT_EQ(outcome.err, "");
}

TEST_F(Finder, AnUnfitLibraryGetsOneMessageAndTheNextIsUsed) {
  for (const auto& [library, cause] :
       Environment{{sandbox.path("missing.so"), "No such file"},
                   {sandbox.path("libwide.so"), "64-bit integers"},
                   {"libm.so.6", "no BLAS library"},
                   {library_path(), "offblas itself"},
                   {build_folder() / "lib/offblas/libblas.so.3", "offblas itself"}}) {
    const Outcome outcome = interpret("./narrow.so", {{"OFFBLAS_HOST_BLAS", library}});
    EXPECT_EQ(outcome.out, twice("101 101 100+1;"));
    EXPECT_EQ(count_of("\n", outcome.err), 1) << outcome.err;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
}

TEST_F(Finder, TheSearchKeepsNoOtherLibraryLoaded) {
  sandbox.write("plugin.c", "int plugin;");
  sandbox.write("unloader.c", R"(
    #include <dlfcn.h>
    int main(void) {
      void* plugin = dlopen("./plugin.so", RTLD_NOW);
      int one = 1;
      double x = 3, sum = ((double (*)())dlsym(RTLD_DEFAULT, "dasum_"))(&one, &x, &one);
      dlclose(plugin);
      return !plugin || sum != 3 || dlopen("./plugin.so", RTLD_NOW | RTLD_NOLOAD);
    })");
  ASSERT_EQ(sandbox
                .shell({},
                       "cc -shared plugin.c -o plugin.so && cc -D_GNU_SOURCE -std=gnu11 unloader.c "
                       "-o unloader")
                .status,
            0);
  EXPECT_EQ(sandbox.shell({{"LD_PRELOAD", library_path()}}, "./unloader").status, 0);
}

TEST_F(Finder, TwoCopiesOfOffblasDoNotCallEachOther) {
  const std::string both =
      library_path() + ":" + (build_folder() / "lib/offblas/libblas.so.3").string();
  const Outcome outcome = interpret("./narrow.so", {{"LD_PRELOAD", both}});
  EXPECT_EQ(outcome.out, twice("101 101 100+1;"));
  EXPECT_EQ(outcome.report_lines, 1);
}

}  // namespace
}  // namespace offblas::test
