#pragma once

#include "problem/decoding.hpp"

namespace offblas {

// Decoders for level-2 BLAS, and for dot and axpy from level 1. Each checks the arguments of a call
// and expresses the call as a matrix product (a Problem), with a vector as a one-column matrix.

inline Problem decode_gemv(Decoding& call, Flag trans, Number m, Number n, Scalar alpha, In a,
                           Number lda, In x, Number incx, Scalar beta, In y, Number incy) {
  const Op op = call.op(trans);
  // Unlike gemm, gemv must leave y unscaled when the matrix is empty, so beta counts as 1 then.
  return {alpha, m == 0 || n == 0 ? 1 : beta, apply(op, call.matrix(a, m, n, lda)),
          call.vector(x, op == Op::none ? n : m, incx),
          call.vector(y, op == Op::none ? m : n, incy)};
}

// Decodes the rank-1 update A += alpha * x * O(y), where O is the transpose (ger, geru) or the
// conjugate transpose (gerc).
template <Op O>
Problem decode_ger(Decoding& call, Number m, Number n, Scalar alpha, In x, Number incx, In y,
                   Number incy, In a, Number lda) {
  return {alpha, 1, call.vector(x, m, incx), apply(O, call.vector(y, n, incy)),
          call.matrix(a, m, n, lda)};
}

inline Problem decode_symv(Decoding& call, Flag uplo, Number n, Scalar alpha, In a, Number lda,
                           In x, Number incx, Scalar beta, In y, Number incy) {
  return {alpha, beta, call.triangle(a, call.hermitian(), uplo, n, lda), call.vector(x, n, incx),
          call.vector(y, n, incy)};
}

inline Problem decode_syr2(Decoding& call, Flag uplo, Number n, Scalar alpha, In x, Number incx,
                           In y, Number incy, In a, Number lda) {
  return {alpha,
          1,
          call.vector(x, n, incx),
          apply(Op::conjugate_transpose, call.vector(y, n, incy)),
          call.triangle(a, call.hermitian(), uplo, n, lda),
          Operation::product_and_mirror};
}

// Decodes syr and her. That rank-1 update equals the first of the two terms of syr2 with y = x.
inline Problem decode_syr(Decoding& call, Flag uplo, Number n, double alpha, In x, Number incx,
                          In a, Number lda) {
  return decode_syr2(call, uplo, n, alpha, x, incx, x, incx, a, lda).term(0);
}

// Decodes trmv or trsv: O says whether x is multiplied by the triangle or solved with it.
template <Operation O>
Problem decode_trmv(Decoding& call, Flag uplo, Flag trans, Flag diag, Number n, In a, Number lda,
                    In x, Number incx) {
  return in_place(O, 1, call.triangle(a, uplo, trans, diag, n, lda), call.vector(x, n, incx));
}

// Level-1 BLAS has no invalid arguments: a negative length means an empty vector, and an increment
// may be zero.

// Decodes y += alpha * x as the product of the column x with a 1-by-1 matrix that holds 1.
inline Problem decode_axpy(Decoding& call, Number n, Scalar alpha, In x, Number incx, In y,
                           Number incy) {
  static constexpr std::complex<float> kSingleOne = 1;
  static constexpr std::complex<double> kDoubleOne = 1;
  const In one = is_double(call.precision()) ? In{&kDoubleOne} : In{&kSingleOne};
  const Index length = std::max<Index>(0, n);
  call.handling = Handling::host_only;
  return {alpha, 1, call.unchecked_vector(x, length, incx), call.unchecked_vector(one, 1, 1),
          call.unchecked_vector(y, length, incy)};
}

// Decodes a dot product as the 1-by-1 matrix product O(x) * y, which is stored at `result`.
template <Op O>
Problem decode_dot(Decoding& call, Number n, In x, Number incx, In y, Number incy, In result) {
  call.handling = Handling::host_only;
  const Index length = std::max<Index>(0, n);
  return {1, 0, apply(O, call.unchecked_vector(x, length, incx)),
          call.unchecked_vector(y, length, incy), call.unchecked_vector(result, 1, 1)};
}

}  // namespace offblas
