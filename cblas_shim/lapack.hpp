#pragma once

#include "cblas_shim/decoding.hpp"
#include "cblas_shim/solver.hpp"

namespace offblas {

// The decoders of the LAPACK routines. Their last parameter, `info`, is left out.

inline Solver solver_of(Operation operation, const MatrixView& matrix, In pivots = nullptr) {
  return {operation, matrix, {.pivots = {const_cast<void*>(pivots)}}};
}

inline Solver decode_getrf(Decoding& call, Number m, Number n, In a, Number lda, In pivots) {
  Solver solver = solver_of(Operation::lu, call.matrix(a, m, n, lda), pivots);
  solver.factorises = true;
  return solver;
}

inline Solver decode_getrs(Decoding& call, Flag trans, Number n, Number nrhs, In a, Number lda,
                           In pivots, In b, Number ldb) {
  Solver solver = solver_of(Operation::lu, call.matrix(a, n, n, lda), pivots);
  solver.op = call.op(trans);
  solver.right_sides = call.matrix(b, n, nrhs, ldb);
  return solver;
}

inline Solver decode_gesv(Decoding& call, Number n, Number nrhs, In a, Number lda, In pivots, In b,
                          Number ldb) {
  Solver solver = decode_getrf(call, n, n, a, lda, pivots);
  solver.right_sides = call.matrix(b, n, nrhs, ldb);
  return solver;
}

// A query for the size of the workspace is the host's to answer.
inline MatrixView workspace(Decoding& call, In work, Number size, Index least) {
  if (size == -1) call.handling = Handling::host_only;
  call.require(size == -1 || size >= std::max<Index>(1, least), size.position);
  return col_major(call.precision(), work, size, 1, size);
}

inline Solver decode_getri(Decoding& call, Number n, In a, Number lda, In pivots, In work,
                           Number lwork) {
  Solver solver = solver_of(Operation::lu, call.matrix(a, n, n, lda), pivots);
  solver.factors.work = workspace(call, work, lwork, n);
  solver.inverts = true;
  return solver;
}

inline Solver decode_potrf(Decoding& call, Flag uplo, Number n, In a, Number lda) {
  Solver solver =
      solver_of(Operation::cholesky, call.triangle(a, Structure::triangular, uplo, n, lda));
  solver.factorises = true;
  return solver;
}

inline Solver decode_posv(Decoding& call, Flag uplo, Number n, Number nrhs, In a, Number lda, In b,
                          Number ldb) {
  Solver solver = decode_potrf(call, uplo, n, a, lda);
  solver.right_sides = call.matrix(b, n, nrhs, ldb);
  return solver;
}

inline Solver decode_potrs(Decoding& call, Flag uplo, Number n, Number nrhs, In a, Number lda, In b,
                           Number ldb) {
  Solver solver = decode_posv(call, uplo, n, nrhs, a, lda, b, ldb);
  solver.factorises = false;
  return solver;
}

inline Solver decode_geqrf(Decoding& call, Number m, Number n, In a, Number lda, In tau, In work,
                           Number lwork) {
  Solver solver = solver_of(Operation::qr, call.matrix(a, m, n, lda));
  solver.factors.tau = call.any_vector(tau, std::min<Index>(m, n), 1);
  solver.factors.work = workspace(call, work, lwork, n);
  solver.factorises = true;
  return solver;
}

}  // namespace offblas
