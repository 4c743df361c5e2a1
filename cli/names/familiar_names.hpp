#pragma once

#include <optional>
#include <string>
#include <vector>

#include "workload/named_call.hpp"

// The names that `offblas explain` takes beside those of BLAS and LAPACK.

namespace offblas::cli {

// A function of NumPy, SciPy, R, Octave or Julia, and the routine in which it spends its time.
struct FamiliarFunction {
  // The function's names, separated by spaces.
  const char* names;
  const char* routine;
  // The routine's sizes, one letter each. m, n and k are the user's first, second and third size,
  // or the first if the user gave fewer. r is the second size, or else 1. A digit 1 stands for
  // itself.
  const char* sizes;
  // Who calls this routine for the function, since not every language calls the same one.
  const char* caller;
  const char* flags = "";

  // The user's name for this function, without its module unless that is a part of `names`.
  std::string own_name(const std::string& given) const;

  // The call for the user's sizes, which must not be empty. Throws if there are too many.
  NamedCall call(const std::vector<Index>& given) const;
};

// Finds a function by its lower-case name, which may have its module in front, as in
// np.linalg.eigh.
std::optional<FamiliarFunction> familiar_function(const std::string& name);

// Completes a routine's lower-case name: "gemm", "dgemm_" and "cblas_dgemm" all give "dgemm". If
// there is no such routine, throws an error that suggests the nearest names.
std::string routine_named(const std::string& name);

}  // namespace offblas::cli
