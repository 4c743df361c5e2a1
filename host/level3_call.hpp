#pragma once

#include "problem/problem.hpp"

namespace offblas {

// The addresses of one host library's Fortran level 3 routines, and of its gemv. A routine that it
// lacks is null.
struct Level3Routines {
  enum Name { gemm, symm, hemm, syrk, herk, syr2k, her2k, trmm, trsm, gemv };
  static constexpr std::array kNames{"gemm",  "symm",  "hemm", "syrk", "herk",
                                     "syr2k", "her2k", "trmm", "trsm", "gemv"};

  std::array<PerPrecision<void*>, kNames.size()> addresses{};  // Indexed by Name, then precision.
  bool wide_integers = false;  // Whether the library's integers have 64 bits.
};

// Runs a single problem (not a batch) with one call of the library. Returns false, without
// computing anything, if none of the library's routines can express the problem's views.
bool call_level3(const Level3Routines& library, const Problem& problem);

}  // namespace offblas
