#pragma once

#include "host/binding/library.hpp"
#include "host/binding/symbol_name.hpp"

namespace offblas {

// A routine's name does not tell how to call it: compiler flags change the width of integers and
// reals, and the way in which functions return results. offblas finds these out by probing, which
// means making tiny test calls that are harmless under every convention.

// The calling convention of a BLAS routine, as far as it differs between builds of a library.
struct Abi {
  // Whether integers have 64 bits (ILP64), and not 32.
  bool wide_integers = false;
  // Whether a complex result is returned through a hidden first argument, as with f2c and Intel
  // Fortran.
  bool returns_by_pointer = false;
  // Whether a float result is returned as a double, as with f2c.
  bool returns_float_as_double = false;

  bool operator==(const Abi&) const = default;
};

// The outcome of a test call whose correct result is known. `unavailable` means that no test could
// be made.
enum class KnownAnswer { right, wrong, unavailable };

// One routine of a loaded host library, with its name in that library and its calling convention.
struct Provider {
  // Finds the calling convention of `routine` by test calls into its library. Returns nullopt if
  // `routine` is null, or if the library only passes calls back to offblas, as libblastrampoline
  // and FlexiBLAS do when offblas is their back end.
  static std::optional<Provider> probe(void* routine, const SymbolName& name);

  // Tests whether the routine's shared object has the element type and convention that its names
  // suggest, by a tiny gemm of the same precision, or a tiny getrf if `is_lapack`.
  KnownAnswer check(bool is_lapack) const;

  void* routine;
  SymbolName name;
  Library library;
  Abi abi;
  bool has_known_width;  // False if `abi.wide_integers` is only the default guess.
};

// Called when offblas receives a call of `symbol`. Returns true if that is this thread's own test
// call, which the probed library has passed back to offblas, and records the fact so that the
// library is rejected.
bool is_call_from_own_abi_probe(std::string_view symbol);

}  // namespace offblas
