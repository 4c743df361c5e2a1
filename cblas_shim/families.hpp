#pragma once

#include "cblas_shim/level3.hpp"

// A family is a signature, written once for CBLAS and Fortran, and the decoder that takes it. The
// CBLAS form has a layout in front.

#define GEMM_DECODER decode_gemm
#define GEMM_ARGUMENTS op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc
#define GEMM_PARAMETERS(Flag, Int, Element)                                               \
  Flag op_a, Flag op_b, Int m, Int n, Int k, Element alpha, In a, Int lda, In b, Int ldb, \
      Element beta, Out c, Int ldc
