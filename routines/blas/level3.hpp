#pragma once

#include "problem/decoding.hpp"

namespace offblas {

// Each level-3 decoder takes the parameters of its BLAS routine, records any invalid argument in
// `call`, and returns the call as a Problem: strided views of the operands, and an operation.
inline Problem decode_gemm(Decoding& call, Flag op_a, Flag op_b, Number m, Number n, Number k,
                           Scalar alpha, In a, Number lda, In b, Number ldb, Scalar beta, In c,
                           Number ldc) {
  // With alpha zero, BLAS must not read A or B, but OpenBLAS's kernels for small matrices read both
  // before they look at alpha. The call is therefore not forwarded to the host's gemm as it is.
  if (alpha == 0.0 && k > 0) call.handling = Handling::by_parts;
  return {alpha, beta, call.matrix(a, call.op(op_a), m, k, lda),
          call.matrix(b, call.op(op_b), k, n, ldb), call.matrix(c, m, n, ldc)};
}

// Decodes gemmt, which is a gemm that updates only the `uplo` triangle of a square C.
inline Problem decode_gemmt(Decoding& call, Flag uplo, Flag op_a, Flag op_b, Number n, Number k,
                            Scalar alpha, In a, Number lda, In b, Number ldb, Scalar beta, In c,
                            Number ldc) {
  Problem problem = decode_gemm(call, op_a, op_b, n, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
  problem.c.shape = {Structure::triangular, call.is_lower(uplo)};
  return problem;
}

// Decodes symm or hemm, according to the structure S of the matrix A.
template <Structure S>
Problem decode_symm(Decoding& call, Flag side, Flag uplo, Number m, Number n, Scalar alpha, In a,
                    Number lda, In b, Number ldb, Scalar beta, In c, Number ldc) {
  const bool is_left = call.is_left(side);
  Problem problem{alpha, beta, call.triangle(a, S, uplo, is_left ? m : n, lda),
                  call.matrix(b, m, n, ldb), call.matrix(c, m, n, ldc)};
  if (!is_left) std::swap(problem.a, problem.b);
  return problem;
}

// Decodes the arguments that the rank-k and rank-2k updates share, as c = alpha * op(a) *
// mirror(op(b)) + beta * c on one triangle of c. `mirror` is the transpose for a symmetric c, and
// the conjugate transpose for a Hermitian one.
inline Problem decode_update(Decoding& call, Structure structure, Flag uplo, Flag trans, Number n,
                             Number k, Scalar alpha, In a, Number lda, In b, Number ldb,
                             Scalar beta, In c, Number ldc) {
  const Op mirror = structure == Structure::hermitian ? Op::conjugate_transpose : Op::transpose;
  const Op op = call.op(trans);
  call.require(op == Op::none || op == mirror || !is_complex(call.precision()), trans.position);
  return {alpha, beta, call.matrix(a, op, n, k, lda), apply(mirror, call.matrix(b, op, n, k, ldb)),
          call.triangle(c, structure, uplo, n, ldc)};
}

// Turns a rank-k update into a rank-2k update, which also adds the (conjugate) transpose of the
// product.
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

// Decodes trmm or trsm, according to O. A Problem always has its triangle on the left, so a call
// with side = 'R' is decoded as its transpose: (B * A)' = A' * B'.
template <Operation O>
Problem decode_trmm(Decoding& call, Flag side, Flag uplo, Flag trans, Flag diag, Number m, Number n,
                    Scalar alpha, In a, Number lda, In b, Number ldb) {
  const bool is_left = call.is_left(side);
  const Op turn = is_left ? Op::none : Op::transpose;
  return in_place(O, alpha, apply(turn, call.triangle(a, uplo, trans, diag, is_left ? m : n, lda)),
                  apply(turn, call.matrix(b, m, n, ldb)));
}

}  // namespace offblas
