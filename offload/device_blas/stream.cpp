#include "offload/device_blas/stream.hpp"

#include "offload/device_blas/emit.hpp"

namespace offblas {

Stream::Stream(Steps& steps, Precision precision, const Blocking& blocking,
               const std::optional<MemoryPlan>& memory)
    : steps_(steps),
      precision_(precision),
      blocking_(blocking),
      arena_(steps, memory),
      workspace_(allocate_workspace()) {}

Region Stream::allocate_workspace() {
  return arena_.allocate(
      Pool::partials,
      std::max(blocking_.partials_bytes, blocking_.emulation ? blocking_.emulation->room : 0));
}

void Stream::run_if(bool is_called_for, const std::function<void()>& emit) {
  const StreamCost before = cost_;
  if (is_called_for || arena_.is_planning()) emit();
  cost_ = before;
}

DeviceMatrix Stream::allocate_dense(Index rows, Index cols) {
  return dense_by_columns(arena_.allocate(Pool::result, rows * cols * element_bytes(precision_)),
                          precision_, rows, cols);
}

DeviceMatrix Stream::allocate(Index rows, Index cols) {
  constexpr Index kSectorBytes = 32;  // A GPU reads its memory in aligned pieces of this size.
  return allocate_dense(round_up(rows, kSectorBytes / element_bytes(precision_)), cols)
      .row_range({0, rows});
}

void Stream::gemm(double alpha, const DeviceMatrix& left, const DeviceMatrix& right, double beta,
                  const DeviceMatrix& result) {
  for_each_part({0, left.cols}, std::max(blocking_.block, kWidestPanel), [&](Range depth) {
    const Arena::Scope scope(arena_);
    const PackedView packed_left = pack(Operand::left, left.shaped_block({{0, left.rows}, depth}));
    for_each_strip({0, result.cols}, blocking_.strip, [&](Range cols) {
      gemm({packed_left, pack(Operand::right, right.shaped_block({depth, cols}).transposed()),
            result.col_range(cols), alpha, depth.begin == 0 ? beta : 1});
    });
  });
}

void Stream::trsm(const DeviceMatrix& triangle, const DeviceMatrix& x, bool is_x_lower) {
  const Structure structure = triangle.shape.structure;
  // An upper triangle with its rows and columns reversed is a lower one, so only forward
  // substitution is needed.
  if (!triangle.shape.lower) {
    const DeviceMatrix reversed = triangle.rows_reversed().cols_reversed();
    return trsm(reversed.as_triangle(structure, /*lower=*/true), x.rows_reversed());
  }
  for_each_part({0, x.rows}, blocking_.block, [&](Range block) {
    const Arena::Scope scope(arena_, Arena::Reuse::late);
    const Range rest{block.end, x.rows};
    const PackedView diagonal =
        pack(Operand::left, triangle.block({block, block}).as_triangle(structure, /*lower=*/true));
    const PackedView below =
        rest.is_empty() ? PackedView{} : pack(Operand::left, triangle.block({rest, block}));
    for_each_strip({0, is_x_lower ? block.end : x.cols}, blocking_.strip, [&](Range cols) {
      const PackedView known = solve_block(diagonal, x.block({block, cols}));
      if (!rest.is_empty()) gemm({below, known, x.block({rest, cols}), -1, 1});
    });
  });
}

void Stream::with_priority(const std::function<void()>& emit) {
  steps_.run(command::Priority{.is_high = true});
  emit();
  steps_.run(command::Priority{.is_high = false});
}

void Stream::for_each_strip(Range cols, Index width, const std::function<void(Range)>& emit,
                            Strips strips) {
  const Region outer_workspace = workspace_;
  for_each_part(cols, width, [&](Range strip) {
    const Arena::Scope scope(arena_, Arena::Reuse::late);
    workspace_ = allocate_workspace();
    exposed_share_ = strips == Strips::alone && strip.begin == cols.begin ? 1 : kHiddenLaunchShare;
    emit(strip);
  });
  workspace_ = outer_workspace;
  exposed_share_ = 1;
}

PackedView Stream::allocate_packed(Operand operand, Index rows, Index depth) {
  const PackedLayout layout{blocking_.kernel, precision_, operand};
  return packed_in(arena_.allocate(pool_of(operand), layout.bytes(rows, depth)), layout, rows,
                   depth);
}

PackedView Stream::pack(Operand operand, const DeviceMatrix& from) {
  const PackedView to = allocate_packed(operand, from.rows, from.cols);
  run(command::Pack{from, to});
  return to;
}

void Stream::gemm(const command::Multiply& product) {
  emit_multiply(*this, product, blocking_.units_for_split_k(), blocking_.emulation,
                [this](Index) { return workspace_; });
}

PackedView Stream::solve_block(const PackedView& triangle, const DeviceMatrix& x, bool is_lower) {
  const PackedView known = allocate_packed(Operand::right, x.cols, x.rows);
  emit_diagonal_block(*this, {{triangle, known, x, 1, 1}, is_lower, /*solves=*/true},
                      [&](const command::Multiply& product) { gemm(product); });
  return known;
}

DeviceMatrix Stream::probe_product(const DeviceMatrix& matrix, const DeviceMatrix& probes) {
  const DeviceMatrix product = allocate_dense(matrix.rows, command::kProbeColumns);
  run(command::ProbeGemv{matrix, probes, product});
  return product;
}

DeviceMatrix Stream::scaled(double factor, const DeviceMatrix& product) {
  const DeviceMatrix result = allocate_dense(product.rows, product.cols);
  copy_scaled(factor, product, result);
  return result;
}

Sealed Stream::seal(const DeviceMatrix& result) {
  const DeviceMatrix checksums = allocate_dense(1, result.cols);
  const auto salt = static_cast<std::uint32_t>(random_bits() >> 32);
  run(command::Checksum{result, checksums, salt});
  return {result, read(checksums), salt};
}

Equation Stream::equation(const DeviceMatrix& left, const ProbeProduct& right,
                          const Tolerance& tolerance) {
  const Future left_side = read(left);
  return {.left = left_side,
          .right = left == right.on_device ? left_side : read(right.on_device),
          .right_on_host = right.on_host,
          .tolerance = tolerance};
}

}  // namespace offblas
