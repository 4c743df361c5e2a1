// Expands the routine list into every exported name.

#include "cblas_shim/entry.hpp"
#include "cblas_shim/families.hpp"

namespace offblas {

#define DEFINE(symbol, name, FAMILY, p, parameters, ...)                      \
  extern "C" [[gnu::visibility("default")]] void symbol parameters {          \
    static constinit Entry entry{{#symbol}, Routine::name, Precision::p};     \
    enter<FAMILY##_DECODER>(entry, __builtin_return_address(0), __VA_ARGS__); \
  }

#define CBLAS(symbol, name, FAMILY, p)                                                            \
  DEFINE(                                                                                         \
      symbol, name, FAMILY, p,                                                                    \
      (CblasLayout layout, FAMILY##_PARAMETERS(CblasFlag, CblasInt, CblasElement<Precision::p>)), \
      layout, FAMILY##_ARGUMENTS)

#define FORTRAN(symbol, name, FAMILY, p)                                                     \
  DEFINE(symbol, name, FAMILY, p, (FAMILY##_PARAMETERS(FortranFlag, FortranInt, ElementAt)), \
         FAMILY##_ARGUMENTS)

#define SPELLINGS(prefix, name, FAMILY, p)          \
  CBLAS(prefix##cblas_##name, name, FAMILY, p)      \
  CBLAS(prefix##cblas_##name##64_, name, FAMILY, p) \
  FORTRAN(prefix##name##_, name, FAMILY, p)         \
  FORTRAN(prefix##name##_64_, name, FAMILY, p)

#define EXPORT(name, FAMILY, p)      \
  SPELLINGS(, name, FAMILY, p)       \
  SPELLINGS(scipy_, name, FAMILY, p) \
  CBLAS(cblas_##name##_64, name, FAMILY, p)

OFFBLAS_ROUTINES(EXPORT)

}  // namespace offblas
