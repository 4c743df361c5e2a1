// Expands the lists in routine_list.hpp into an exported function for every spelling of every BLAS
// routine: CBLAS, Fortran, 64-bit integer, SciPy and MKL names.

#include "cblas_shim/entry.hpp"
#include "cblas_shim/short_cut.hpp"
#include "cblas_shim/stubs.hpp"
#include "routines/blas/level2.hpp"
#include "routines/blas/level3.hpp"

namespace offblas {

// clang-format off

// ENTRY exports one symbol, with the assembly fast path for small calls in front of its C++ entry
// point. PROCEDURE exports a routine without a return value, and FUNCTION a dot product with one.
#define ENTRY(symbol, service, p, form, flags, sizes, ...)                                        \
  OFFBLAS_EXPORT_AS(symbol, service, OFFBLAS_SHORT_CUT(p, form, flags, sizes), __VA_ARGS__)
#define PROCEDURE(symbol, name, p, flags, sizes, decoder, service, form)                          \
  ENTRY(symbol, service, p, form, flags, sizes,                                                   \
        Signature<decoder>::form<RoutineIndex::name, Precision::p>)
#define FUNCTION(symbol, name, p, flags, sizes, decoder, is_cblas)                                \
  OFFBLAS_EXPORT_AS(symbol, supplies, "",                                                         \
                    ReturningDot<decoder, RoutineIndex::name, Precision::p, is_cblas>::call)

// The kinds of signature that routine_list.hpp names, each of which exports all spellings of one
// routine. In CBLAS a matrix routine takes a layout first, and a complex dot product has the suffix
// _sub and returns its result through a pointer. Only level 3 routines get MKL's spellings.
#define MATRIX(name, ...)                                                                         \
  CBLAS_NAMES(PROCEDURE, name, name, __VA_ARGS__, blas, cblas_matrix)                             \
  FORTRAN_NAMES(PROCEDURE, name, name, __VA_ARGS__, blas, fortran)
#define LEVEL3(name, ...)                                                                         \
  MATRIX(name, __VA_ARGS__) MKL_NAMES(PROCEDURE, name, name, __VA_ARGS__, blas, fortran)
#define VECTOR(name, ...)                                                                         \
  CBLAS_NAMES(PROCEDURE, name, name, __VA_ARGS__, supplies, cblas_vector)                         \
  FORTRAN_NAMES(PROCEDURE, name, name, __VA_ARGS__, supplies, fortran)
#define REAL_DOT(name, ...)                                                                       \
  CBLAS_NAMES(FUNCTION, name, name, __VA_ARGS__, true)                                            \
  FORTRAN_NAMES(FUNCTION, name, name, __VA_ARGS__, false)
#define COMPLEX_DOT(name, ...)                                                                    \
  CBLAS_NAMES(PROCEDURE, name##_sub, name, __VA_ARGS__, supplies, cblas_vector)                   \
  FORTRAN_NAMES(FUNCTION, name, name, __VA_ARGS__, false)

#define EXPORT(name, p, KIND, flags, sizes, decoder)                                              \
  static_assert(begins_with(decoder, flags, sizes), #name " has other flags or sizes");           \
  KIND(name, p, flags, sizes, decoder)
OFFBLAS_ROUTINES(EXPORT)
#define SUPPLY(name, p, KIND, decoder) KIND(name, p, 0, 0, decoder)
OFFBLAS_SUPPLIED(SUPPLY)

#define STUB(symbol, ...) OFFBLAS_FORWARD(symbol)
#define FORWARD(name, ...) CBLAS_NAMES(STUB, name, _) FORTRAN_NAMES(STUB, name, _)
OFFBLAS_FORWARDED(FORWARD)
OFFBLAS_FORWARD(scabs1_)
OFFBLAS_FORWARD(dcabs1_)
OFFBLAS_FORWARD(lsame_)
// clang-format on

// |Re z| + |Im z| of a complex number. These two are computed here because OpenBLAS lacks them.
extern "C" [[gnu::visibility("default")]] float cblas_scabs1(const float* z) {
  return std::abs(z[0]) + std::abs(z[1]);
}
extern "C" [[gnu::visibility("default")]] double cblas_dcabs1(const double* z) {
  return std::abs(z[0]) + std::abs(z[1]);
}

}  // namespace offblas
