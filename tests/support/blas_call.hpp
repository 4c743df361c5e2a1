#pragma once

#include <string>
#include <variant>
#include <vector>

#include "problem/precision.hpp"

namespace offblas::test {

// One of the ways to call a routine.
struct Interface {
  bool is_cblas = true;
  bool row_major = false;
  bool wide = false;
  std::string prefix{};
  std::string suffix{};

  std::string symbol(const std::string& routine) const;
};

// Every spelling that the library exports, CBLAS in both layouts.
const std::vector<Interface>& all_interfaces();

struct Layout {};  // Left out of Fortran calls.
struct FlagArgument {
  int cblas;
  char letter;
};
struct RealScalar {
  double value;
};

FlagArgument op_flag(char letter);
FlagArgument uplo_flag(char letter);
FlagArgument side_flag(char letter);
FlagArgument diag_flag(char letter);

// A Scalar is passed in the routine's element type, and a vector as an array.
using Argument = std::variant<Layout, FlagArgument, Index, Scalar, RealScalar, const void*,
                              std::vector<FlagArgument>, std::vector<Index>, std::vector<Scalar>>;

// The library under test, opened locally as Python would.
void* offblas_library();

// The result is that of a dot product, and meaningless for other routines.
Scalar call_blas(const Interface& interface, Precision precision, const std::string& name,
                 const std::vector<Argument>& arguments, void* library = offblas_library());

}  // namespace offblas::test
