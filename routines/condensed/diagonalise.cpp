#include "routines/condensed/diagonalise.hpp"

#include "routines/condensed/bisection.hpp"
#include "routines/condensed/divide_and_conquer.hpp"

namespace offblas {
namespace {

// For each element of the matrix: the roots' steps, the exact z, the norms and the factors, over
// all levels.
constexpr double kDivisionsPerElement = 16;

// Both halves are packed before the product takes their place.
void merge(Stream& stream, const DeviceMatrix& square, Index middle, const Generator& factor,
           Index& turn) {
  const Blocking& blocking = stream.blocking();
  const std::array halves{Range{0, middle}, Range{middle, square.rows}};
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

std::vector<double> diagonalise(Stream& stream, const Condensed& matrix,
                                std::span<const DeviceMatrix> vectors) {
  // The uploads share it, since after a fault they may outlast this function.
  const auto solver =
      stream.is_dry() ? nullptr : std::make_shared<DivideAndConquer>(matrix, !vectors.empty());
  stream.count_host_divisions(kDivisionsPerElement *
                              static_cast<double>(matrix.order() * matrix.order()));
  const auto levels = DivideAndConquer::levels_of(matrix);
  Index turn = 0;
  const auto multiply_up = [&](std::size_t level, std::size_t index, Vectors side,
                               const DeviceMatrix& all) {
    const Range range = levels[level][index].range;
    const Generator factor = [=](Index col, const MatrixView& to) {
      solver->write_column(level, index, side, col, to);
    };
    const DeviceMatrix square = all.block({range, range});
    level == 0 ? stream.upload_generated(factor, square)
               : merge(stream, square, levels[level - 1][2 * index].range.size(), factor, turn);
  };
  for (std::size_t level = 0; level < levels.size(); ++level) {
    if (solver && !solver->solve(level, stream)) return {};
    for (std::size_t index = 0; index < levels[level].size(); ++index) {
      for (std::size_t i = 0; i < vectors.size(); ++i)
        multiply_up(level, index, i == 0 ? Vectors::right : Vectors::left, vectors[i]);
    }
  }
  if (!solver) return matrix.diagonal;
  std::vector<double> values = solver->values();
  if (matrix.is_bidiagonal()) refine_small_values(stream, matrix, values);
  return values;
}

}  // namespace offblas
