#pragma once

#include "problem/problem.hpp"

namespace offblas {

// One library's Fortran routines. Those that it lacks are null.
struct Level3Routines {
  enum Name { gemm, symm, hemm, syrk, herk, syr2k, her2k, trmm, trsm };
  static constexpr std::array kNames{"gemm",  "symm",  "hemm", "syrk", "herk",
                                     "syr2k", "her2k", "trmm", "trsm"};

  std::array<PerPrecision<void*>, kNames.size()> addresses{};
  bool wide_integers = false;
};

// Runs one item in one call of the library. False if no routine of it can express the views.
bool call_level3(const Level3Routines& library, const Problem& problem);

}  // namespace offblas
