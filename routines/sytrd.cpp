#include "routines/sytrd.hpp"

#include "kernels/lapack/latrd_layout.hpp"

namespace offblas {
namespace {

constexpr Index kShortSum = 64;

// Takes left * adjoint(right) from the lower triangle, and leaves anything above it.
void subtract_from_triangle(Stream& stream, const DeviceMatrix& left, const DeviceMatrix& right,
                            const DeviceMatrix& square) {
  const Blocking& blocking = stream.blocking();
  const PackedView packed_left = stream.pack(left, Scratch::below, 0);
  const PackedView packed_right = stream.pack(right.conjugate(), Scratch::known, 0);
  const Index strip = std::max(blocking.triangle_strip(2 * square.rows), blocking.kernel.granule());
  for_each_part({0, square.cols}, strip, [&](Range cols) {
    const Range rows{cols.begin, square.rows}, depth{0, left.cols};
    stream.gemm({packed_left.block(rows, depth), packed_right.block(cols, depth),
                 square.block({rows, cols}), -1, 1},
                0);
  });
}

}  // namespace

DeviceTridiagonal sytrd(Stream& stream, const DeviceMatrix& a) {
  const Index n = a.rows, widest = std::min(n - 1, LatrdLayout::widest(a.precision));
  const LatrdLayout largest{a.precision, n, widest};
  const DeviceMatrix room = stream.allocate_dense(largest.rows(), largest.cols());
  const DeviceMatrix inverse_tau = stream.allocate_dense(1, n - 1);
  const auto reduce_panel = [&](Range cols) {
    const DeviceMatrix square = a.block({{cols.begin, n}, {cols.begin, n}});
    const LatrdLayout layout{a.precision, square.rows, cols.size()};
    DeviceMatrix work = room.block({{0, layout.rows()}, {0, layout.cols()}});
    work.col_stride = work.rows;
    stream.copy(square.col_range({0, 1}), work.block({{0, square.rows}, layout.first_column()}));
    stream.latrd(square, work, cols.size());
    stream.copy(work.block({{0, cols.size()}, layout.inverse_taus()}).transposed(),
                inverse_tau.col_range(cols));
    const Range behind{cols.size(), square.rows};
    subtract_from_triangle(stream, work.block({behind, layout.v_and_w()}),
                           work.block({behind, layout.w_and_v()}), square.block({behind, behind}));
  };
  stream.with_priority([&] { for_each_part({0, n - 1}, widest, reduce_panel); });
  const DeviceMatrix below = a.block({{1, n}, {0, n - 1}});
  return {a.diagonal(), below.diagonal(), {below, inverse_tau, kShortSum}};
}

}  // namespace offblas
