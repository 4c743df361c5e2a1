#pragma once

#include <memory>
#include <string>

#include "offload/device_blas/routine.hpp"

namespace offblas {

// One call to time, written as in dgemm:8192, dtrsm:4096x512:RLT or dgemm:512:count=1000.
struct Case {
  std::string text;
  Precision precision = Precision::f64;
  std::string family;  // The routine without its precision.
  std::string flags;   // As the Fortran routine takes them.
  std::array<Index, 3> sizes{};
  bool row_major = false;
  double beta = 0;
  Index count = 1;  // More make a strided batch.

  std::string routine() const { return letter_of(precision) + family; }
  bool is_factorisation() const { return family.ends_with("rf"); }
  bool is_spectral() const;  // See SpectralCall. Most of what follows is not for those.
  bool is_lapack() const { return is_factorisation() || is_spectral(); }
  bool overwrites_its_input() const { return is_lapack() || family.starts_with("tr"); }

  // The Fortran arguments: a digit for a flag; m, n and k for the sizes in their order; @ for alpha
  // and # for beta; a capital for a matrix and its leading dimension; x and y for vectors; p for
  // the pivots, t for tau, w for the workspace and its size, and i for info.
  std::string_view signature() const;

  // A BLAS routine's first item. Its operands A, B and C, as the routine names them, are dense at
  // `addresses`.
  Problem problem(const std::array<void*, 3>& addresses) const;

  // The whole batch, without memory, for planning.
  Problem outline() const;

  // A factorisation's dense matrix.
  Factors factors(void* address) const;

  // Any case as a call. Without operands it can be planned, but not run.
  std::unique_ptr<Routine> task(const Factors* operands = nullptr) const;

  // Their rows and columns in memory.
  std::array<std::array<Index, 2>, 3> dimensions() const;

  double flops() const;
  double upload_bytes() const;
  double download_bytes() const;
};

// Whether there are cases of a routine, such as dgemm.
bool is_case_routine(const std::string& routine);

// Throws std::invalid_argument.
Case parse_case(const std::string& text);

// `variant` is what follows the sizes, as ":TN:beta=1". The sizes are m, n and k of the product.
Case make_case(Precision precision, const std::string& family, const std::array<Index, 3>& sizes,
               const std::string& variant = "");

}  // namespace offblas
