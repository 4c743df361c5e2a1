#pragma once

#include "problem/arguments.hpp"
#include "problem/matrix_view.hpp"

namespace offblas {

// The caller's `ipiv`. Here rows count from zero, as everywhere else.
struct Pivots {
  void* data = nullptr;
  bool is_wide = false;

  Index operator[](Index column) const { return Integers{data, is_wide}[column] - 1; }
  void set(Index column, Index row) const { Integers{data, is_wide}.set(column, row + 1); }
  Pivots from(Index column) const {
    return {static_cast<std::byte*>(data) + column * (is_wide ? 8 : 4), is_wide};
  }
};

enum class Factorisation : std::uint8_t { lu, cholesky, qr };

// A matrix that is overwritten with its factors, and what LAPACK keeps beside it. A Cholesky factor
// has the triangle of the matrix's shape.
struct Factors {
  Factorisation kind = Factorisation::lu;
  MatrixView matrix{};
  Pivots pivots{};
  MatrixView tau{};
};

}  // namespace offblas
