#pragma once

#include "cblas_shim/decoding.hpp"

namespace offblas {

Problem decode_gemm(Decoding& call, Flag op_a, Flag op_b, Index m, Index n, Index k, Scalar alpha,
                    In a, Index lda, In b, Index ldb, Scalar beta, In c, Index ldc);

}  // namespace offblas
