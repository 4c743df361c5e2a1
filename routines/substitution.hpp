#pragma once

#include "offload/device_blas/stream.hpp"
#include "offload/verify/solve_check.hpp"
#include "problem/decoding.hpp"

namespace offblas {

// Solving with factors is a forward substitution and then a backward one.

template <class Matrix>
struct Triangles {
  Matrix lower, upper;
};

// Those of op(L * U).
template <class Matrix>
Triangles<Matrix> lu_triangles(const Matrix& lu, Op op = Op::none) {
  const Matrix l = apply(op, lu.as_triangle(Structure::unit_triangular, true));
  const Matrix u = apply(op, lu.as_triangle(Structure::triangular, false));
  return op == Op::none ? Triangles<Matrix>{l, u} : Triangles<Matrix>{u, l};
}

template <class Matrix>
Triangles<Matrix> cholesky_triangles(const Matrix& l) {
  return {l, apply(Op::conjugate_transpose, l)};
}

struct Solution {
  DeviceMatrix x;
  Lines sampled;
  DeviceMatrix halfway;  // The sampled columns, between the two substitutions.
};

// In place. `is_x_lower` is as Stream::trsm takes it.
Solution substitute(Stream& stream, const Triangles<DeviceMatrix>& triangles, const DeviceMatrix& x,
                    bool is_x_lower = false);

// Judges each substitution by its own residual, since that of both depends on the factors' growth.
// Row i of the solution has since moved to `places[i]`, if those are given.
Verdict check_solution(Verifier& verifier, const Triangles<Sample>& rows, const Solution& solution,
                       const Elements& right_sides, std::span<const Index> places = {});

template <class Matrix>
Triangles<Sample> sample_rows(Verifier& verifier, const Triangles<Matrix>& triangles) {
  return {verifier.rows(triangles.lower, kSampledSolveLines),
          verifier.rows(triangles.upper, kSampledSolveLines)};
}

Work substitution_work(const MatrixView& factors, const MatrixView& b);

}  // namespace offblas
