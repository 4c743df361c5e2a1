// Exports every LAPACK routine that can run on the GPU under its Fortran, MKL and LAPACKE names,
// each with the assembly fast path for small calls in front of its C++ entry point.

#include "all_routines.inc"
#include "cblas_shim/lapack_entry.hpp"
#include "cblas_shim/short_cut.hpp"

namespace offblas {

// clang-format off
#define ENTRY(symbol, Algorithm, short_cut, ...)                                            \
  OFFBLAS_EXPORT_WITH(symbol, lapack, Algorithm::kHostRoutines, short_cut,                  \
                      LapackSignature<+Algorithm::decode>::__VA_ARGS__)
#define FORTRAN(symbol, name, p, flags, sizes, Algorithm)                                   \
  ENTRY(symbol, Algorithm, OFFBLAS_LAPACK_SHORT_CUT(fortran, flags, sizes),                 \
        fortran<RoutineIndex::name, Precision::p>)
#define LAPACKE(symbol, takes_work, name, p, flags, sizes, Algorithm)                       \
  ENTRY(symbol, Algorithm, OFFBLAS_LAPACK_SHORT_CUT(cblas_matrix, flags, sizes),            \
        lapacke<RoutineIndex::name, Precision::p, takes_work>)
#define EXPORT(name, p, flags, sizes, Algorithm)                                            \
  static_assert(begins_with(Algorithm::decode, flags, sizes), #name " has other flags or sizes"); \
  FORTRAN_NAMES(FORTRAN, name, name, p, flags, sizes, Algorithm)                            \
  MKL_NAMES(FORTRAN, name, name, p, flags, sizes, Algorithm)                                \
  LAPACKE(LAPACKE_##name, false, name, p, flags, sizes, Algorithm)                          \
  LAPACKE(LAPACKE_##name##_work, true, name, p, flags, sizes, Algorithm)
OFFBLAS_LAPACK(EXPORT)
// clang-format on

}  // namespace offblas
