#pragma once

#include <fmt/format.h>

#include "tests/support/compared_trial.hpp"
#include "tests/support/eigen_trial.hpp"
#include "tests/support/pivoting_trial.hpp"
#include "tests/support/sandbox.hpp"
#include "tests/support/schur_trial.hpp"

namespace offblas::test {

// Some of OpenBLAS's routines read past their operands, which the tests' guard pages do not allow.
inline void use_reference_blas(Sandbox& sandbox) {
  for (const auto& folder : std::filesystem::directory_iterator("/usr/lib")) {
    const std::filesystem::path library = folder.path() / "blas/libblas.so.3";
    if (std::error_code ignored; exists(library, ignored))
      sandbox.environment["OFFBLAS_HOST_BLAS"] = library;
  }
}

// Makes the host OpenBLAS, but for the routines that this C source defines.
inline void use_openblas_with(Sandbox& sandbox, const std::string& source) {
  sandbox.write("host.c", source);
  sandbox.shell({}, "cc -shared -fPIC host.c -o libhost.so -Wl,--no-as-needed -lopenblas");
  sandbox.environment["OFFBLAS_HOST_BLAS"] = sandbox.path("libhost.so");
}

// One object that has both the Fortran routines and LAPACKE, as MKL is.
inline void use_library_with_lapacke(Sandbox& sandbox, Precision precision) {
  std::string source = R"(
    #include <dlfcn.h>
    typedef long L;
    #define EACH(T) T a, T b, T c, T d, T e, T f, T g, T h, T i, T j, T k, T l, T m, T n, T o, T p, \
                    T q, T r, T s, T t, T u, T v, T w, T x, T y, T z, T zz
    #define PASS(name)                                                                           \
      L name(EACH(L), double first, double second, double third) {                               \
        return ((L (*)())dlsym(dlopen(*#name == 'L' ? "liblapacke.so.3" : "libopenblas.so.0",    \
                               RTLD_NOW), #name))(EACH(), first, second, third);                 \
      }
  )";
  std::vector<std::string> routines = lapack_routines();
  routines.insert(routines.end(), kEigenDrivers.begin(), kEigenDrivers.end());
  routines.insert(routines.end(), {"laswp", "ormql", "sytrd", "ormtr", "gebrd", "ormbr", "gesdd",
                                   "gesvd", "gelsd"});
  std::ranges::copy(pivoting_routines(precision), std::back_inserter(routines));
  routines.insert(routines.end(), {"tzrzf", "ormrz", "orghr"});
  routines.insert(routines.end(), kSchurRoutines.begin(), kSchurRoutines.end());
  for (const std::string& routine : routines) {
    for (const char* form : {"PASS({}_)\n", "PASS(LAPACKE_{})\n", "PASS(LAPACKE_{}_work)\n"})
      source += fmt::format(fmt::runtime(form), lapack_name(routine, precision));
  }
  use_openblas_with(sandbox, source);
}

// Makes the host slower than any device: OpenBLAS, with a dgemm_ that first sleeps for as long as
// 0.05 GFLOP/s would take, or SLOW_GFLOPS. Its thread count is the variable SLOW_THREADS.
inline void use_slow_host_blas(Sandbox& sandbox) {
  use_openblas_with(sandbox, R"(
    #include <dlfcn.h>
    #include <stdlib.h>
    #include <unistd.h>
    typedef void* P;
    static void* real(const char* name) { return dlsym(dlopen("libopenblas.so.0", RTLD_NOW), name); }
    int openblas_get_num_threads(void) { return getenv("SLOW_THREADS") ? atoi(getenv("SLOW_THREADS")) : 1; }
    void dgemm_(P p, P q, int* m, int* n, int* k, P x, P a, P la, P b, P lb, P y, P c, P lc) {
      usleep(2e-3 * *m * *n * *k / (getenv("SLOW_GFLOPS") ? atof(getenv("SLOW_GFLOPS")) : 0.05));
      ((void (*)(P, P, P, P, P, P, P, P, P, P, P, P, P))real("dgemm_"))(p, q, m, n, k, x, a, la, b, lb, y, c, lc);
    })");
}

}  // namespace offblas::test
