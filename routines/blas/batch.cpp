#include "routines/blas/batch.hpp"

#include "routines/blas/level3.hpp"

namespace offblas {
namespace {

Batch with_room_for(Index groups) {
  Batch batch;
  batch.groups.reserve(static_cast<std::size_t>(groups));
  batch.repetitions.reserve(static_cast<std::size_t>(groups));  // So that they never move.
  return batch;
}

void add(Batch& batch, Problem group, Index count, const std::array<Repetition, 3>& repetitions) {
  group.count = count;
  group.repetitions = &batch.repetitions.emplace_back(repetitions);
  batch.groups.push_back(group);
}

}  // namespace

Batch decode_gemm_batch(Decoding& call, List<Flag> op_a, List<Flag> op_b, List<Number> m,
                        List<Number> n, List<Number> k, List<Scalar> alpha, In a, List<Number> lda,
                        In b, List<Number> ldb, List<Scalar> beta, In c, List<Number> ldc,
                        Number group_count, List<Number> group_size) {
  Batch batch = with_room_for(std::max<Index>(0, call.size(group_count)));
  Index first = 0;
  for (Index g = 0; g < group_count && !call.invalid_position(); ++g) {
    const auto addresses = [&](In list) {
      return Repetition{static_cast<const In*>(list) + first};
    };
    const Index count = call.size(group_size[g]);
    add(batch,
        decode_gemm(call, op_a[g], op_b[g], m[g], n[g], k[g], alpha[g], nullptr, lda[g], nullptr,
                    ldb[g], beta[g], nullptr, ldc[g]),
        count, {addresses(a), addresses(b), addresses(c)});
    first += count;
  }
  return batch;
}

Batch decode_gemm_batch_strided(Decoding& call, Flag op_a, Flag op_b, Number m, Number n, Number k,
                                Scalar alpha, In a, Number lda, Number stride_a, In b, Number ldb,
                                Number stride_b, Scalar beta, In c, Number ldc, Number stride_c,
                                Number count) {
  Batch batch = with_room_for(1);
  add(batch, decode_gemm(call, op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc),
      call.size(count),
      {{{nullptr, call.size(stride_a)},
        {nullptr, call.size(stride_b)},
        {nullptr, call.size(stride_c)}}});
  // Results that may overlap are computed one after another.
  const MatrixView lines = batch.groups[0].c.by_columns();
  const Index span = (lines.rows - 1) * lines.row_stride + (lines.cols - 1) * lines.col_stride + 1;
  if (count > 1 && stride_c < span && call.handling == Handling::anywhere)
    call.handling = Handling::host_only;
  return batch;
}

}  // namespace offblas
