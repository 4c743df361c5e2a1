#pragma once

#include "offload/device_blas/lapack_routine.hpp"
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

// A solve whose steps have been emitted.
struct Solution {
  Probed x;
  Triangles<DeviceMatrix> triangles;
  DeviceMatrix halfway;  // The probe product between the two substitutions.
};

// Solves in place. `is_b_lower` is as Stream::trsm takes it.
Solution substitute(Stream& stream, const Triangles<DeviceMatrix>& triangles, const Probed& b,
                    bool is_b_lower = false);

// The second half of `substitute`, for a caller that has made the forward substitution itself.
Solution substitute_backward(Stream& stream, const Triangles<DeviceMatrix>& triangles,
                             const Probed& b);

// The residuals of the forward and then of the backward substitution, after any `earlier`
// equations. Each has its own, since the residual of both together depends on the growth of the
// factors. `solved` is the solution's probe product, if the caller has taken it already.
std::vector<Equation> residuals_of(Stream& stream, const Solution& solution,
                                   std::vector<Equation> earlier = {},
                                   std::optional<DeviceMatrix> solved = {});

// Each as a call of its own, for factors that do not fit on the device.
void substitute(const Parts& parts, const Triangles<MatrixView>& triangles, const MatrixView& b);

Work substitution_work(const MatrixView& factors, const MatrixView& b);

}  // namespace offblas
