#pragma once

#include "host/binding/library.hpp"
#include "host/binding/symbol_name.hpp"

namespace offblas {

// A routine's name says little of how to call it: compilers' flags change the width of integers and
// reals, and the way of returning a result. Tiny calls, which are harmless under each, find out.

struct Abi {
  bool wide_integers = false;
  bool returns_by_pointer = false;       // A complex result, as f2c and Intel Fortran do.
  bool returns_float_as_double = false;  // As f2c does.

  bool operator==(const Abi&) const = default;
};

enum class KnownAnswer { right, wrong, unavailable };

// A routine of a loaded library, under the name that it has there.
struct Provider {
  // Nothing for a null routine, or for one that only leads back to offblas, as those of
  // libblastrampoline and FlexiBLAS do when offblas is their back end.
  static std::optional<Provider> probe(void* routine, const SymbolName& name);

  // Whether the routine's own shared object computes a small GEMM, or LU, as its name promises.
  KnownAnswer check(bool is_lapack) const;

  void* routine;
  SymbolName name;
  Library library;
  Abi abi;
  bool has_known_width;
};

// Tells that a call of this name has arrived during a probe. True if it is the probe's own.
bool is_echo_of_probe(std::string_view symbol);

}  // namespace offblas
