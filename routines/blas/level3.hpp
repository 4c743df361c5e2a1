#pragma once

#include "problem/decoding.hpp"

namespace offblas {

inline Problem decode_gemm(Decoding& call, Flag op_a, Flag op_b, Number m, Number n, Number k,
                           Scalar alpha, In a, Number lda, In b, Number ldb, Scalar beta, In c,
                           Number ldc) {
  // OpenBLAS's kernels for small matrices read A and B before they look at alpha.
  if (alpha == 0.0 && k > 0) call.handling = Handling::by_parts;
  return {alpha, beta, call.matrix(a, call.op(op_a), m, k, lda),
          call.matrix(b, call.op(op_b), k, n, ldb), call.matrix(c, m, n, ldc)};
}

inline Problem decode_gemmt(Decoding& call, Flag uplo, Flag op_a, Flag op_b, Number n, Number k,
                            Scalar alpha, In a, Number lda, In b, Number ldb, Scalar beta, In c,
                            Number ldc) {
  Problem problem = decode_gemm(call, op_a, op_b, n, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
  problem.c.shape = {Structure::triangular, call.is_lower(uplo)};
  return problem;
}

template <Structure S>
Problem decode_symm(Decoding& call, Flag side, Flag uplo, Number m, Number n, Scalar alpha, In a,
                    Number lda, In b, Number ldb, Scalar beta, In c, Number ldc) {
  const bool is_left = call.is_left(side);
  Problem problem{alpha, beta, call.triangle(a, S, uplo, is_left ? m : n, lda),
                  call.matrix(b, m, n, ldb), call.matrix(c, m, n, ldc)};
  if (!is_left) std::swap(problem.a, problem.b);
  return problem;
}

// c = alpha * op(a) * mirror(op(b)) + beta * c, on one triangle.
inline Problem decode_update(Decoding& call, Structure structure, Flag uplo, Flag trans, Number n,
                             Number k, Scalar alpha, In a, Number lda, In b, Number ldb,
                             Scalar beta, In c, Number ldc) {
  const Op mirror = structure == Structure::hermitian ? Op::conjugate_transpose : Op::transpose;
  const Op op = call.op(trans);
  call.require(op == Op::none || op == mirror || !is_complex(call.precision()), trans.position);
  return {alpha, beta, call.matrix(a, op, n, k, lda), apply(mirror, call.matrix(b, op, n, k, ldb)),
          call.triangle(c, structure, uplo, n, ldc)};
}

inline Problem with_mirror(Problem problem) {
  problem.operation = Operation::product_and_mirror;
  return problem;
}

inline Problem decode_syrk(Decoding& call, Flag uplo, Flag trans, Number n, Number k, Scalar alpha,
                           In a, Number lda, Scalar beta, In c, Number ldc) {
  return decode_update(call, Structure::symmetric, uplo, trans, n, k, alpha, a, lda, a, lda, beta,
                       c, ldc);
}

inline Problem decode_herk(Decoding& call, Flag uplo, Flag trans, Number n, Number k, double alpha,
                           In a, Number lda, double beta, In c, Number ldc) {
  return decode_update(call, Structure::hermitian, uplo, trans, n, k, alpha, a, lda, a, lda, beta,
                       c, ldc);
}

inline Problem decode_syr2k(Decoding& call, Flag uplo, Flag trans, Number n, Number k, Scalar alpha,
                            In a, Number lda, In b, Number ldb, Scalar beta, In c, Number ldc) {
  return with_mirror(decode_update(call, Structure::symmetric, uplo, trans, n, k, alpha, a, lda, b,
                                   ldb, beta, c, ldc));
}

inline Problem decode_her2k(Decoding& call, Flag uplo, Flag trans, Number n, Number k, Scalar alpha,
                            In a, Number lda, In b, Number ldb, double beta, In c, Number ldc) {
  return with_mirror(decode_update(call, Structure::hermitian, uplo, trans, n, k, alpha, a, lda, b,
                                   ldb, beta, c, ldc));
}

// A triangle on the right is one on the left of the transposed problem.
template <Operation O>
Problem decode_trmm(Decoding& call, Flag side, Flag uplo, Flag trans, Flag diag, Number m, Number n,
                    Scalar alpha, In a, Number lda, In b, Number ldb) {
  const bool is_left = call.is_left(side);
  const Op turn = is_left ? Op::none : Op::transpose;
  return in_place(O, alpha, apply(turn, call.triangle(a, uplo, trans, diag, is_left ? m : n, lda)),
                  apply(turn, call.matrix(b, m, n, ldb)));
}

}  // namespace offblas
