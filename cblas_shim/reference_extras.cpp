// What the system's libblas.so.3 exports beyond the BLAS itself. Only its replacement has these: a
// preloaded library must leave the program's xerbla alone.

#include <dlfcn.h>

#include <algorithm>

#include "cblas_shim/process.hpp"
#include "cblas_shim/stubs.hpp"

OFFBLAS_FORWARD(xerbla_)
OFFBLAS_FORWARD(cblas_xerbla)

// The linker needs these here, and they must reach OFFBLAS_HOST_BLAS if that is another OpenBLAS.
// clang-format off
OFFBLAS_FORWARD(openblas_set_num_threads) OFFBLAS_FORWARD(openblas_set_num_threads_)
OFFBLAS_FORWARD(openblas_get_num_threads) OFFBLAS_FORWARD(openblas_get_num_threads_)
OFFBLAS_FORWARD(openblas_get_num_procs) OFFBLAS_FORWARD(openblas_get_num_procs_)
OFFBLAS_FORWARD(openblas_get_parallel) OFFBLAS_FORWARD(openblas_get_parallel_)
OFFBLAS_FORWARD(openblas_get_config) OFFBLAS_FORWARD(openblas_get_corename)
OFFBLAS_FORWARD(goto_set_num_threads)
    // clang-format on

    // Programs look for their BLAS's own functions, such as MKL_Set_Num_Threads, before they call
    // it. So it is loaded at once, and is as global as the library that stands in for it.
    [[gnu::constructor]] static void expose_configured_blas() noexcept try {
  using namespace offblas;
  if (secure_getenv("OFFBLAS_HOST_BLAS") == nullptr) return;
  LoadedObject::note_initial_objects();
  const std::string& name = Process::get().settings().host_blas;
  const bool is_global = Library::named("").value().leads_to_offblas("xerbla_array_");
  if (dlopen(name.c_str(), RTLD_LAZY | (is_global ? RTLD_GLOBAL : RTLD_LOCAL)) == nullptr)
    dlerror();
} catch (const std::exception&) {
  // Out of memory. The first call loads it.
}

#pragma GCC visibility push(default)
extern "C" {

int RowMajorStrg = 0;
int CBLAS_CallFromC = 0;

using In = const void*;

void xerbla_(const char* name, const int* position, std::size_t name_length);

void xerbla_array_(const char* name, const int* name_length, const int* position) {
  xerbla_(name, position, static_cast<std::size_t>(std::max(0, *name_length)));
}

// Each function again as a subroutine whose last argument takes the result.
#define SUBROUTINE(name, Result, parameters, ...) \
  Result name##_ parameters;                      \
  void name##sub_(EXPAND parameters, Result* result) { *result = name##_(__VA_ARGS__); }
#define EXPAND(...) __VA_ARGS__
#define OF_ELEMENT(name, Result) SUBROUTINE(name, Result, (In z), z)
#define OF_VECTOR(name, Result) SUBROUTINE(name, Result, (In n, In x, In incx), n, x, incx)
#define OF_TWO_VECTORS(name, Result) \
  SUBROUTINE(name, Result, (In n, In x, In incx, In y, In incy), n, x, incx, y, incy)

// Returned in the same registers as Fortran's complex numbers.
struct SinglePair {
  float real, imaginary;
};
struct DoublePair {
  double real, imaginary;
};

// clang-format off
OF_ELEMENT(scabs1, float) OF_ELEMENT(dcabs1, double)
OF_VECTOR(sasum, float) OF_VECTOR(dasum, double) OF_VECTOR(scasum, float) OF_VECTOR(dzasum, double)
OF_VECTOR(snrm2, float) OF_VECTOR(dnrm2, double) OF_VECTOR(scnrm2, float) OF_VECTOR(dznrm2, double)
OF_VECTOR(isamax, int) OF_VECTOR(idamax, int) OF_VECTOR(icamax, int) OF_VECTOR(izamax, int)
OF_TWO_VECTORS(sdot, float) OF_TWO_VECTORS(ddot, double) OF_TWO_VECTORS(dsdot, double)
OF_TWO_VECTORS(cdotu, SinglePair) OF_TWO_VECTORS(cdotc, SinglePair)
OF_TWO_VECTORS(zdotu, DoublePair) OF_TWO_VECTORS(zdotc, DoublePair)
SUBROUTINE(sdsdot, float, (In n, In b, In x, In incx, In y, In incy), n, b, x, incx, y, incy)
// clang-format on
}
#pragma GCC visibility pop
