// Exports the LAPACK routines that always run on the host, and that offblas intercepts only to show
// their time in the report.

#include "cblas_shim/counted_call.hpp"
#include "cblas_shim/stubs.hpp"

namespace offblas {

// clang-format off
#define TIMED_ENTRY(symbol, name, first_size, sizes, lwork, arguments)                      \
  OFFBLAS_EXPORT_AS(symbol, times, "",                                                      \
    UndecodedCall<arguments>::timed_entry<RoutineIndex::name,                               \
                                          TimedSignature{first_size, sizes, lwork}>)
#define EXPORT_TIMED(name, p, ...) FORTRAN_NAMES(TIMED_ENTRY, name, name, __VA_ARGS__)
OFFBLAS_TIMED(EXPORT_TIMED)
// clang-format on

}  // namespace offblas
