#pragma once

#include "problem/arguments.hpp"
#include "problem/matrix_view.hpp"

namespace offblas {

// The caller's array `ipiv` of LU pivots. LAPACK stores row numbers that count from 1; the
// accessors convert them, so that rows count from 0 as everywhere else in offblas.
struct Pivots {
  void* data = nullptr;
  bool is_wide = false;  // True for 64-bit entries, false for 32-bit ones.

  Index operator[](Index column) const { return Integers{data, is_wide}[column] - 1; }
  void set(Index column, Index row) const { Integers{data, is_wide}.set(column, row + 1); }
  // The tail of the array that starts at the pivot of `column`. The row numbers are not shifted.
  Pivots from(Index column) const {
    return {static_cast<std::byte*>(data) + column * (is_wide ? 8 : 4), is_wide};
  }
};

// What getrs and potrs do: two triangular solves in place of `b`, with factors that lie in one
// matrix.
struct Substitutions {
  MatrixView factors;                   // The stored part of the caller's matrix.
  std::array<MatrixView, 2> triangles;  // Views of `factors`, in the order of the solves.
  MatrixView b;
  // LU only: the row interchanges. They are made before the solves or, for a transposed system,
  // undone after them.
  Pivots pivots{};
  bool undoes_swaps = false;
};

enum class Factorisation : std::uint8_t { lu, cholesky, qr };

// The operands of a factorisation in LAPACK's storage: the matrix, which its factors overwrite, and
// the extra output of LU or QR. For Cholesky, `matrix.shape` says which triangle holds the factor.
// An LU of a Hermitian triangle stands for the factorisation of sytrf.
struct Factors {
  Factorisation kind = Factorisation::lu;
  MatrixView matrix{};
  Pivots pivots{};   // LU's row interchanges, or the order of a pivoted QR's columns.
  MatrixView tau{};  // QR only: the scalar factors of the Householder reflectors.
};

}  // namespace offblas
