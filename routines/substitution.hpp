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

// Each substitution has its own residual, since that of both depends on the factors' growth.
struct SolutionCheck {
  DeviceMatrix solved;  // The solution times its probes.
  Equation forward, backward;

  // Row i of the right-hand sides came from the caller's row `sources[i]`, if those are given.
  Verdict judge(Verifier& verifier, std::span<const Index> sources = {}) const {
    return first_failure({verifier.judge(forward, sources), verifier.judge(backward)});
  }
};

struct Solution {
  Probed x;
  Triangles<DeviceMatrix> triangles;
  DeviceMatrix halfway;  // Times the probes, between the two substitutions.

  SolutionCheck check(Stream& stream) const;
};

// In place. `is_b_lower` is as Stream::trsm takes it.
Solution substitute(Stream& stream, const Triangles<DeviceMatrix>& triangles, const Probed& b,
                    bool is_b_lower = false);

// Its second half.
Solution substitute_backward(Stream& stream, const Triangles<DeviceMatrix>& triangles,
                             const Probed& b);

// Each as a call of its own, for factors that do not fit on the device.
void substitute(const Parts& parts, const Triangles<MatrixView>& triangles, const MatrixView& b);

Work substitution_work(const MatrixView& factors, const MatrixView& b);

}  // namespace offblas
