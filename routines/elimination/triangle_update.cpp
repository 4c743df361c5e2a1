#include "routines/elimination/triangle_update.hpp"

namespace offblas {

void subtract_from_triangle(Stream& stream, const DeviceMatrix& left, const DeviceMatrix& right,
                            const DeviceMatrix& square) {
  const Arena::Scope scope(stream.arena());
  const Blocking& blocking = stream.blocking();
  const PackedView packed_left = stream.pack(Operand::left, left);
  const PackedView packed_right = stream.pack(Operand::right, right.conjugate());
  const Index strip = std::max(blocking.triangle_strip(2 * square.rows), blocking.kernel.granule());
  for_each_part({0, square.cols}, strip, [&](Range cols) {
    const Range rows{cols.begin, square.rows}, depth{0, left.cols};
    stream.gemm({packed_left.block(rows, depth), packed_right.block(cols, depth),
                 square.block({rows, cols}), /*alpha=*/-1, /*beta=*/1});
  });
}

SymmetricPivots eliminate_symmetrically(
    Stream& stream, const DeviceMatrix& a, Index steps, bool is_hermitian,
    const std::function<void(const command::SymmetricPanel&)>& run_panel) {
  const Index n = a.rows, widest = std::min(n, SymmetricPanelLayout::kWidest);
  const SymmetricPivots all{stream.allocate_dense(1, n), stream.allocate_dense(1, n)};
  const Arena::Scope scope(stream.arena());
  const DeviceMatrix room = stream.allocate_dense(n, SymmetricPanelLayout{widest}.cols());
  const auto eliminate = [&](Range cols) {
    const Range remaining{cols.begin, n}, behind{cols.size(), remaining.size()};
    const DeviceMatrix square = a.block({remaining, remaining});
    const SymmetricPanelLayout layout{cols.size()};
    const DeviceMatrix work = room.reshaped(square.rows, layout.cols());
    run_panel({.square = square,
               .work = work,
               .pivots = all.pivots.col_range(remaining),
               .notes = all.notes.col_range(remaining),
               .base = cols.begin,
               .width = cols.size(),
               .is_hermitian = is_hermitian});
    if (cols.end == steps) return;
    const DeviceMatrix unscaled = work.block({behind, layout.unscaled_columns()});
    subtract_from_triangle(stream, work.block({behind, layout.multipliers()}),
                           is_hermitian ? unscaled : unscaled.conjugate(),
                           square.block({behind, behind}));
  };
  stream.with_priority([&] { for_each_part({0, steps}, widest, eliminate); });
  return all;
}

}  // namespace offblas
