// Expands the routine list into every exported name.

#include "cblas_shim/entry.hpp"
#include "cblas_shim/level2.hpp"
#include "cblas_shim/level3.hpp"
#include "cblas_shim/stubs.hpp"

namespace offblas {

// clang-format off

#define ENTRY(symbol, name) constinit Entry entry_##symbol{{#symbol}, Routine::name};
#define PROCEDURE(symbol, name, p, decoder, form)                                           \
  ENTRY(symbol, name)                                                                       \
  OFFBLAS_EXPORT_AS(symbol, Signature<decoder>::form<entry_##symbol, Precision::p>)
#define FUNCTION(symbol, name, p, decoder, is_cblas)                                        \
  ENTRY(symbol, name)                                                                       \
  OFFBLAS_EXPORT_AS(symbol, ReturningDot<decoder, entry_##symbol, Precision::p, is_cblas>::call)

// The kinds of signature. In CBLAS a matrix routine takes a layout first, and a complex dot product
// is a procedure under another name.
#define MATRIX(name, ...)                                                                   \
  CBLAS_NAMES(PROCEDURE, name, name, __VA_ARGS__, cblas_matrix)                             \
  FORTRAN_NAMES(PROCEDURE, name, name, __VA_ARGS__, fortran)
#define VECTOR(name, ...)                                                                   \
  CBLAS_NAMES(PROCEDURE, name, name, __VA_ARGS__, cblas_vector)                             \
  FORTRAN_NAMES(PROCEDURE, name, name, __VA_ARGS__, fortran)
#define REAL_DOT(name, ...)                                                                 \
  CBLAS_NAMES(FUNCTION, name, name, __VA_ARGS__, true)                                      \
  FORTRAN_NAMES(FUNCTION, name, name, __VA_ARGS__, false)
#define COMPLEX_DOT(name, ...)                                                              \
  CBLAS_NAMES(PROCEDURE, name##_sub, name, __VA_ARGS__, cblas_vector)                       \
  FORTRAN_NAMES(FUNCTION, name, name, __VA_ARGS__, false)

#define EXPORT(name, p, KIND, decoder) KIND(name, p, decoder)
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
