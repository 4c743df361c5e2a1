#pragma once

#include "cblas_shim/dispatch.hpp"

namespace offblas {

// What a LAPACK call asks for: to factorise a matrix, to use its factors, or both.
struct Solver {
  Operation factorisation;
  MatrixView matrix;
  Factors factors;
  bool factorises = false;
  bool inverts = false;
  std::optional<MatrixView> right_sides{};
  Op op = Op::none;  // On the matrix, in a solve.
};

// Runs a valid call as a few problems, each placed like a BLAS call, and counts it. `forward` makes
// the call as it came, and returns its `info`. Returns `info`, or nothing if that has been done.
std::optional<Index> run_solver(Routine routine, Solver& solver, Handling handling,
                                const HostBlas& host,
                                const std::function<Index()>& forward) noexcept;

}  // namespace offblas
