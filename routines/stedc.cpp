#include "routines/stedc.hpp"

namespace offblas {
namespace {

// For each element of the matrix: the roots' steps, the exact z, the norms and the factors, over
// all levels.
constexpr double kDivisionsPerElement = 16;

// Both halves are packed before the product takes their place.
void merge(Stream& stream, const DeviceMatrix& square, const Generator& factor, Index& turn) {
  const Blocking& blocking = stream.blocking();
  const std::array halves{Range{0, square.rows / 2}, Range{square.rows / 2, square.rows}};
  const std::array packed{stream.pack(square.block({halves[0], halves[0]}), Scratch::below, 0),
                          stream.pack(square.block({halves[1], halves[1]}), Scratch::adjoint, 0)};
  const Index longest_sum = std::max(blocking.block, blocking.kernel.granule());
  for_each_part({0, square.cols}, ceil_div(blocking.strip, 4), [&](Range cols) {
    const Index slot = turn++ % kStripSlots;
    const DeviceMatrix strip =
        stream.scratch_matrix(square.rows, cols.size(), Scratch::products, slot);
    stream.upload_generated(
        [factor, cols](Index col, const MatrixView& to) { factor(cols.begin + col, to); }, strip);
    for (std::size_t i = 0; i < halves.size(); ++i) {
      const PackedView right =
          stream.pack(strip.row_range(halves[i]).transposed(), Scratch::columns, slot);
      for_each_part({0, right.depth}, longest_sum, [&](Range depth) {
        stream.gemm(
            {packed[i].block({0, packed[i].rows}, depth), right.block({0, right.rows}, depth),
             square.block({halves[i], cols}), 1, depth.begin == 0 ? 0.0 : 1.0},
            slot);
      });
    }
  });
}

}  // namespace

std::vector<double> stedc(Stream& stream, Index order, const Tridiagonal& matrix,
                          const std::optional<DeviceMatrix>& vectors) {
  // The uploads share it, since after a fault they may outlast this function.
  const auto solver = stream.is_dry() ? nullptr : std::make_shared<DivideAndConquer>(matrix);
  stream.count_host_divisions(kDivisionsPerElement * static_cast<double>(order * order));
  const auto levels = DivideAndConquer::blocks_by_level(order);
  Index turn = 0;
  for (std::size_t level = 0; level < levels.size(); ++level) {
    if (solver) {
      solver->solve(level, std::bind_front(&Stream::for_each_on_host, &stream));
      if (!solver->has_converged()) return {};
    }
    for (std::size_t block = 0; vectors && block < levels[level].size(); ++block) {
      const DeviceMatrix square = vectors->block({levels[level][block], levels[level][block]});
      const Generator factor = [solver, level, block](Index col, const MatrixView& to) {
        solver->write_column(level, block, col, to);
      };
      level == 0 ? stream.upload_generated(factor, square) : merge(stream, square, factor, turn);
    }
  }
  return solver ? solver->eigenvalues() : std::vector<double>{};
}

}  // namespace offblas
