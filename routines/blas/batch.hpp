#pragma once

#include <vector>

#include "problem/decoding.hpp"

namespace offblas {

// The signatures are those of MKL and OpenBLAS.

// One problem for each group, and the repetitions that they point to.
struct Batch {
  std::vector<Problem> groups;
  std::vector<std::array<Repetition, 3>> repetitions;
};

Batch decode_gemm_batch(Decoding& call, List<Flag> op_a, List<Flag> op_b, List<Number> m,
                        List<Number> n, List<Number> k, List<Scalar> alpha, In a, List<Number> lda,
                        In b, List<Number> ldb, List<Scalar> beta, In c, List<Number> ldc,
                        Number group_count, List<Number> group_size);

Batch decode_gemm_batch_strided(Decoding& call, Flag op_a, Flag op_b, Number m, Number n, Number k,
                                Scalar alpha, In a, Number lda, Number stride_a, In b, Number ldb,
                                Number stride_b, Scalar beta, In c, Number ldc, Number stride_c,
                                Number count);

}  // namespace offblas
