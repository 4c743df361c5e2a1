// The symbols that the system's libblas.so.3 exports besides the BLAS routines. Only offblas's
// drop-in libblas.so.3 has them: the preloaded liboffblas.so must not override a program's xerbla.

#include <dlfcn.h>

#include <algorithm>

#include "cblas_shim/process.hpp"
#include "cblas_shim/stubs.hpp"

OFFBLAS_FORWARD(xerbla_)
OFFBLAS_FORWARD(cblas_xerbla)

// OpenBLAS's control functions. Programs that use them must be able to link against this library,
// and the calls must reach the library in OFFBLAS_HOST_BLAS if that is another build of OpenBLAS.
// clang-format off
OFFBLAS_FORWARD(openblas_set_num_threads) OFFBLAS_FORWARD(openblas_set_num_threads_)
OFFBLAS_FORWARD(openblas_get_num_threads) OFFBLAS_FORWARD(openblas_get_num_threads_)
OFFBLAS_FORWARD(openblas_get_num_procs) OFFBLAS_FORWARD(openblas_get_num_procs_)
OFFBLAS_FORWARD(openblas_get_parallel) OFFBLAS_FORWARD(openblas_get_parallel_)
OFFBLAS_FORWARD(openblas_get_config) OFFBLAS_FORWARD(openblas_get_corename)
OFFBLAS_FORWARD(goto_set_num_threads)
    // clang-format on

    // Loads the library named by OFFBLAS_HOST_BLAS at start-up, because programs look up vendor
    // functions such as MKL_Set_Num_Threads before their first BLAS call. The library joins the
    // global symbol scope only if this libblas.so.3 is in that scope.
    [[gnu::constructor]] static void expose_configured_blas() noexcept try {
  using namespace offblas;
  if (secure_getenv("OFFBLAS_HOST_BLAS") == nullptr) return;
  LoadedObject::note_initial_objects();
  const std::string& name = Process::get().settings().host_blas;
  const bool is_global = Library::named("").value().leads_to_offblas("xerbla_array_");
  if (dlopen(name.c_str(), RTLD_LAZY | (is_global ? RTLD_GLOBAL : RTLD_LOCAL)) == nullptr)
    dlerror();
} catch (const std::exception&) {
  // Out of memory. The host BLAS will be loaded at the first BLAS call instead.
}

#pragma GCC visibility push(default)
extern "C" {

// Two global flags that the reference CBLAS exports. They exist here so that programs link.
int RowMajorStrg = 0;
int CBLAS_CallFromC = 0;

using In = const void*;

void xerbla_(const char* name, const int* position, std::size_t name_length);

// The reference BLAS's form of xerbla that takes the routine's name as a character array.
void xerbla_array_(const char* name, const int* name_length, const int* position) {
  xerbla_(name, position, static_cast<std::size_t>(std::max(0, *name_length)));
}

// The reference BLAS exports each Fortran function a second time as a subroutine, such as ddotsub_
// for ddot_, which stores the result through an extra last argument. SUBROUTINE defines one.
#define SUBROUTINE(name, Result, parameters, ...) \
  Result name##_ parameters;                      \
  void name##sub_(EXPAND parameters, Result* result) { *result = name##_(__VA_ARGS__); }
#define EXPAND(...) __VA_ARGS__
#define OF_ELEMENT(name, Result) SUBROUTINE(name, Result, (In z), z)
#define OF_VECTOR(name, Result) SUBROUTINE(name, Result, (In n, In x, In incx), n, x, incx)
#define OF_TWO_VECTORS(name, Result) \
  SUBROUTINE(name, Result, (In n, In x, In incx, In y, In incy), n, x, incx, y, incy)

// Complex results. The ABI returns these structs in the same registers as a Fortran COMPLEX value.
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
