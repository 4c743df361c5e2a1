#pragma once

#include <vector>

#include "routines/blas/level3.hpp"

namespace offblas {

// A decoded batched gemm call, in the signatures that MKL and OpenBLAS define. A batch consists of
// groups, and the products within one group differ only in the addresses of their operands.
struct Batch {
  // Reserves the memory for all groups now. Each group keeps a pointer into `repetitions`, so that
  // vector must never reallocate.
  explicit Batch(Index most_groups) {
    groups.reserve(static_cast<std::size_t>(most_groups));
    repetitions.reserve(static_cast<std::size_t>(most_groups));
  }

  // Appends a group of `count` products. `of_a_b_c` says where each product finds A, B and C.
  void add(Problem group, Index count, const std::array<Repetition, 3>& of_a_b_c) {
    group.count = count;
    group.repetitions = &repetitions.emplace_back(of_a_b_c);
    groups.push_back(group);
  }

  std::vector<Problem> groups;
  // For each group, the address lists or the strides of its three operands.
  std::vector<std::array<Repetition, 3>> repetitions;
};

// Decodes gemm_batch. The flags, sizes and scalars are arrays with one entry for each group, while
// `a`, `b` and `c` are arrays with one pointer for each product of all groups.
inline Batch decode_gemm_batch(Decoding& call, List<Flag> op_a, List<Flag> op_b, List<Number> m,
                               List<Number> n, List<Number> k, List<Scalar> alpha, In a,
                               List<Number> lda, In b, List<Number> ldb, List<Scalar> beta, In c,
                               List<Number> ldc, Number group_count, List<Number> group_size) {
  Batch batch(std::max<Index>(0, call.size(group_count)));
  Index first = 0;
  for (Index g = 0; g < group_count && !call.invalid_position(); ++g) {
    const auto addresses = [&](In list) {
      return Repetition{static_cast<const In*>(list) + first};
    };
    const Index count = call.size(group_size[g]);
    batch.add(decode_gemm(call, op_a[g], op_b[g], m[g], n[g], k[g], alpha[g], nullptr, lda[g],
                          nullptr, ldb[g], beta[g], nullptr, ldc[g]),
              count, {addresses(a), addresses(b), addresses(c)});
    first += count;
  }
  return batch;
}

// Decodes gemm_batch_strided: a single group whose operands lie at fixed strides in memory.
inline Batch decode_gemm_batch_strided(Decoding& call, Flag op_a, Flag op_b, Number m, Number n,
                                       Number k, Scalar alpha, In a, Number lda, Number stride_a,
                                       In b, Number ldb, Number stride_b, Scalar beta, In c,
                                       Number ldc, Number stride_c, Number count) {
  Batch batch(1);
  batch.add(decode_gemm(call, op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc),
            call.size(count),
            {{{nullptr, call.size(stride_a)},
              {nullptr, call.size(stride_b)},
              {nullptr, call.size(stride_c)}}});

  // If `stride_c` is less than the extent of one C matrix, the results may overlap in memory. The
  // products must then be computed one after another, so the call stays on the host.
  const MatrixView lines = batch.groups[0].c.by_columns();
  const Index span = (lines.rows - 1) * lines.row_stride + (lines.cols - 1) * lines.col_stride + 1;
  if (count > 1 && stride_c < span && call.handling == Handling::anywhere)
    call.handling = Handling::host_only;
  return batch;
}

}  // namespace offblas
