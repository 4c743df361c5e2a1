#pragma once

#include <string>

#include "problem/factors.hpp"

namespace offblas {

// One library's LAPACK routines. Matrices lie by columns, and those that return anything return
// `info`.
struct Lapack {
  enum class Name { getrf, getrs, laswp, trtri, potrf, potrs, geqrf, ormqr };
  static constexpr std::array kNames{"getrf", "getrs", "laswp", "trtri",
                                     "potrf", "potrs", "geqrf", "ormqr"};

  // With its precision, and as the complex routines have it.
  static std::string routine(std::size_t name, Precision precision);

  std::array<PerPrecision<void*>, kNames.size()> addresses{};
  bool wide_integers = false;

  // None of the others may be called unless this holds.
  bool is_complete(Precision precision) const;

  Index getrf(const MatrixView& a, Pivots pivots) const;
  void getrs(char op, const MatrixView& lu, Pivots pivots, const MatrixView& b) const;
  Index potrf(const MatrixView& triangle) const;
  void potrs(const MatrixView& triangle, const MatrixView& b) const;
  void invert_upper(const MatrixView& a) const;

  // Makes the swaps of these columns' pivots, or takes them back.
  void swap_rows(const MatrixView& a, Pivots pivots, Range swaps, bool undoes = false) const;

  void geqrf(const MatrixView& a, const void* tau, const MatrixView& work) const;

  // c = adjoint(Q) * c
  void reflect(const MatrixView& reflectors, const void* tau, const MatrixView& c,
               const MatrixView& work) const;
};

}  // namespace offblas
