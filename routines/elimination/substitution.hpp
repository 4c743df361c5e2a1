#pragma once

#include "offload/device_blas/lapack_routine.hpp"
#include "problem/decoding.hpp"

namespace offblas {

// Solving a linear system with its LU or Cholesky factors takes a forward substitution with a lower
// triangle, and then a backward substitution with an upper one. getrs, gesv, getri, potrs and posv
// share the code here.

// The two factors of a matrix that equals lower * upper, as views on the host or on the device.
template <class Matrix>
struct Triangles {
  Matrix lower, upper;
};

// The lower and the upper factor of op(L * U), where `lu` holds L and U as getrf leaves them.
// Transposing the product makes op(U) the lower factor.
template <class Matrix>
Triangles<Matrix> lu_triangles(const Matrix& lu, Op op = Op::none) {
  const Matrix l = apply(op, lu.as_triangle(Structure::unit_triangular, /*lower=*/true));
  const Matrix u = apply(op, lu.as_triangle(Structure::triangular, /*lower=*/false));
  return op == Op::none ? Triangles<Matrix>{l, u} : Triangles<Matrix>{u, l};
}

// The lower and the upper factor of L * adjoint(L).
template <class Matrix>
Triangles<Matrix> cholesky_triangles(const Matrix& l) {
  return {l, apply(Op::conjugate_transpose, l)};
}

// What the check of a solve needs, once both substitutions have been emitted.
struct Solution {
  // The solution, with the product of the original right-hand sides and the random probe vectors.
  Probed x;
  Triangles<DeviceMatrix> triangles;
  // The result of the forward substitution, multiplied by the probe vectors.
  DeviceMatrix after_forward;
};

// Emits both substitutions, which overwrite `b` with the solution. `is_b_lower` promises that `b`
// is lower triangular, as an identity is, which makes the forward substitution cheaper.
Solution substitute(Stream& stream, const Triangles<DeviceMatrix>& triangles, const Probed& b,
                    bool is_b_lower = false);

// Emits only the backward substitution, for a caller that has emitted the forward one itself.
Solution substitute_backward(Stream& stream, const Triangles<DeviceMatrix>& triangles,
                             const Probed& b);

// Returns the `earlier` equations, followed by one that verifies the forward substitution and one
// that verifies the backward substitution. The two are checked separately, because the residual of
// the whole solve depends on the element growth in the factors. `solved` is the solution times the
// probe vectors, if the caller has already computed that product.
std::vector<Equation> residuals_of(Stream& stream, const Solution& solution,
                                   std::vector<Equation> earlier = {},
                                   std::optional<DeviceMatrix> solved = {});

// Runs each substitution as a separate trsm call, for factors that do not fit in device memory.
void substitute(const Parts& parts, const Triangles<MatrixView>& triangles, const MatrixView& b);

// The flops and bytes of both substitutions, from which the host's time is predicted.
Work substitution_work(const MatrixView& factors, const MatrixView& b);

// What gesv and posv have in common: the algorithm `Factorise` on A, followed by the algorithm
// `Solve` on B. The derived algorithm adds `run` and `check`.
template <class Factorise, class Solve>
struct FactoriseAndSolve : Factorise {
  struct Results {
    typename Factorise::Results factors;
    CheckedResult solution;
  };

  static FactoriseAndSolve of(Decoding& call, const Factorise& factorisation, const MatrixView& b) {
    // With no right-hand sides, some LAPACK libraries still factorise A and others return at once,
    // so the host's library gets the call.
    if (b.cols == 0) call.handling = Handling::host_only;
    return {factorisation, b};
  }

  std::array<Work, 2> work() const { return {Factorise::work()[0], substitution_work(this->a, b)}; }

  void write(Commit& commit, const Results& results) const {
    Factorise::write(commit, results.factors);
    commit.write(results.solution.result, b);
  }

  // After a device fault, completes the factors and then the solution on the host. `progress`
  // counts the columns of the factors (output 0) and of the solution (output 1) that were written.
  Index finish(const Progress& progress, const HostBlas& host) const {
    if (const Index info = Factorise::finish(progress, host); info != 0) return info;
    return Solve::after(*this, b).finish({.columns = {progress.columns[1]}}, host);
  }

  Index by_halves(const Parts& parts) const {
    const Index info = run_part<Factorise>(parts, *this);
    return info != 0 ? info : run_part(parts, Solve::after(*this, b));
  }

  MatrixView b;
};

}  // namespace offblas
