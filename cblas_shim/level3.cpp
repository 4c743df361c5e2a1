#include "cblas_shim/level3.hpp"

namespace offblas {

Problem decode_gemm(Decoding& call, Flag op_a, Flag op_b, Index m, Index n, Index k, Scalar alpha,
                    In a, Index lda, In b, Index ldb, Scalar beta, In c, Index ldc) {
  return {alpha, beta, call.matrix(a, call.op(op_a, "transa"), m, k, lda, "lda"),
          call.matrix(b, call.op(op_b, "transb"), k, n, ldb, "ldb"),
          call.matrix(c, Op::none, m, n, ldc, "ldc")};
}

}  // namespace offblas
