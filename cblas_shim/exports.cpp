// Expands the routine list into every exported name.

#include "cblas_shim/entry.hpp"
#include "cblas_shim/level2.hpp"
#include "cblas_shim/level3.hpp"
#include "cblas_shim/short_cut.hpp"
#include "cblas_shim/stubs.hpp"

namespace offblas {

// clang-format off

#define ENTRY(symbol, name, p, form, flags, sizes, ...)                                           \
  extern "C" { [[gnu::used]] constinit Entry offblas_entry_##symbol{{#symbol}, Routine::name}; }  \
  OFFBLAS_EXPORT_AS(symbol, OFFBLAS_SHORT_CUT(offblas_entry_##symbol, p, form, flags, sizes),     \
                    __VA_ARGS__)
#define PROCEDURE(symbol, name, p, flags, sizes, decoder, form)                                   \
  ENTRY(symbol, name, p, form, flags, sizes,                                                      \
        Signature<decoder>::form<offblas_entry_##symbol, Precision::p>)
#define FUNCTION(symbol, name, p, flags, sizes, decoder, form, is_cblas)                          \
  ENTRY(symbol, name, p, form, flags, sizes,                                                      \
        ReturningDot<decoder, offblas_entry_##symbol, Precision::p, is_cblas>::call)

// The kinds of signature. In CBLAS a matrix routine takes a layout first, and a complex dot product
// is a procedure under another name.
#define MATRIX(name, ...)                                                                         \
  CBLAS_NAMES(PROCEDURE, name, name, __VA_ARGS__, cblas_matrix)                                   \
  FORTRAN_NAMES(PROCEDURE, name, name, __VA_ARGS__, fortran)
#define VECTOR(name, ...)                                                                         \
  CBLAS_NAMES(PROCEDURE, name, name, __VA_ARGS__, cblas_vector)                                   \
  FORTRAN_NAMES(PROCEDURE, name, name, __VA_ARGS__, fortran)
#define REAL_DOT(name, ...)                                                                       \
  CBLAS_NAMES(FUNCTION, name, name, __VA_ARGS__, cblas_vector, true)                              \
  FORTRAN_NAMES(FUNCTION, name, name, __VA_ARGS__, fortran, false)
#define COMPLEX_DOT(name, ...)                                                                    \
  CBLAS_NAMES(PROCEDURE, name##_sub, name, __VA_ARGS__, cblas_vector)                             \
  FORTRAN_NAMES(FUNCTION, name, name, __VA_ARGS__, fortran, false)

#define EXPORT(name, p, KIND, flags, sizes, decoder)                                              \
  static_assert(begins_with(decoder, flags, sizes), #name " has other flags or sizes");           \
  KIND(name, p, flags, sizes, decoder)
OFFBLAS_ROUTINES(EXPORT)

#define STUB(symbol, ...) OFFBLAS_FORWARD(symbol)
#define FORWARD(name, ...) CBLAS_NAMES(STUB, name, _) FORTRAN_NAMES(STUB, name, _)
OFFBLAS_FORWARDED(FORWARD)
OFFBLAS_FORWARD(scabs1_)
OFFBLAS_FORWARD(dcabs1_)
OFFBLAS_FORWARD(lsame_)
// clang-format on

// OpenBLAS lacks these two.
extern "C" [[gnu::visibility("default")]] float cblas_scabs1(const float* z) {
  return std::abs(z[0]) + std::abs(z[1]);
}
extern "C" [[gnu::visibility("default")]] double cblas_dcabs1(const double* z) {
  return std::abs(z[0]) + std::abs(z[1]);
}

}  // namespace offblas
