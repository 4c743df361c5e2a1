#include "routines/condensed/diagonalise.hpp"

#include <numeric>

#include "routines/condensed/divide_and_conquer.hpp"
#include "routines/elimination/row_swaps.hpp"

namespace offblas {
namespace {

// For each element of the matrix: the roots' steps, the exact z, the norms and the factors, over
// all levels.
constexpr double kDivisionsPerElement = 16;

// Both halves are packed before the product takes their place.
void merge(Stream& stream, const DeviceMatrix& square, Index middle, const Generator& factor) {
  const Arena::Scope scope(stream.arena());
  const Blocking& blocking = stream.blocking();
  const std::array halves{Range{0, middle}, Range{middle, square.rows}};
  const std::array packed{stream.pack(Operand::left, square.block({halves[0], halves[0]})),
                          stream.pack(Operand::left, square.block({halves[1], halves[1]}))};
  const Index longest_sum = std::max(blocking.block, blocking.kernel.granule());
  // With columns of this length, a strip of any width goes up without staging.
  const Index padded_rows = round_up(square.rows, kAlignment / element_bytes(square.precision));
  stream.for_each_strip({0, square.cols}, ceil_div(blocking.strip, 4), [&](Range cols) {
    const DeviceMatrix strip = stream.allocate_dense(padded_rows, cols.size());
    stream.upload_generated(
        [factor, cols](Index col, const MatrixView& to) { factor(cols.begin + col, to); }, strip);
    for (std::size_t i = 0; i < halves.size(); ++i) {
      const PackedView right = stream.pack(Operand::right, strip.row_range(halves[i]).transposed());
      for_each_part({0, right.depth}, longest_sum, [&](Range depth) {
        stream.gemm({packed[i].block({0, packed[i].rows}, depth),
                     right.block({0, right.rows}, depth), square.block({halves[i], cols}), 1,
                     depth.begin == 0 ? 0.0 : 1.0});
      });
    }
  });
}

// The values of each block are in order, but those of different blocks interleave.
void sort_across_blocks(Stream& stream, bool descends, std::vector<double>& values,
                        std::span<const DeviceMatrix> vectors) {
  std::vector<Index> sources(values.size());
  std::iota(sources.begin(), sources.end(), 0);
  std::ranges::stable_sort(sources, {}, [&](Index i) { return descends ? -values[i] : values[i]; });
  const std::vector<double> unsorted = values;
  std::ranges::transform(sources, values.begin(), [&](Index i) { return unsorted[i]; });
  stream.run_if(!vectors.empty() && !std::ranges::is_sorted(sources), [&] {
    const DeviceMatrix swaps = upload_swaps(stream, sources);
    for (const DeviceMatrix& each : vectors) stream.run(command::Laswp{each.transposed(), swaps});
  });
}

}  // namespace

std::vector<double> diagonalise(Stream& stream, const Condensed& matrix,
                                std::span<const DeviceMatrix> vectors, const Uniformity& uniformity,
                                const HostDriver& driver) {
  const Index n = matrix.order();
  // The uploads share the solver, since after a fault they may outlast this function.
  std::shared_ptr<DivideAndConquer> solver;
  // A plan takes the matrix as one block, which has the largest merges.
  const MergeTree tree = stream.decide_on_host(MergeTree::of(matrix, std::array{Range{0, n}}), [&] {
    solver = std::make_shared<DivideAndConquer>(matrix, uniformity.smallest_scale(),
                                                /*has_vectors=*/!vectors.empty(), driver);
    return solver->tree();
  });
  stream.price_host_divisions(kDivisionsPerElement * static_cast<double>(n * n));
  if (!vectors.empty()) {
    const Index side = std::min(n, MergeTree::kLargestLeaf);
    stream.plan_transfer_of(side * side * element_bytes(matrix.precision));
  }
  if (tree.blocks > 1) {
    for (const DeviceMatrix& each : vectors) stream.laset(each);
  }

  const auto multiply_up = [&](std::size_t level, std::size_t index, Vectors side,
                               const DeviceMatrix& all) {
    const MergeTree::Node& node = tree.levels[level][index];
    const Generator factor = [=](Index col, const MatrixView& to) {
      solver->write_column(level, index, side, col, to);
    };
    const DeviceMatrix square = all.block({node.range(), node.range()});
    level == 0 ? stream.upload_generated(factor, square)
               : merge(stream, square, node.parts.front().halves(matrix)[0].range.size(), factor);
  };
  for (std::size_t level = 0; level < tree.levels.size(); ++level) {
    const bool has_converged =
        stream.decide_on_host(true, [&] { return solver->solve(level, stream); });
    if (!has_converged) return {};
    for (std::size_t index = 0; index < tree.levels[level].size(); ++index) {
      for (std::size_t i = 0; i < vectors.size(); ++i)
        multiply_up(level, index, i == 0 ? Vectors::right : Vectors::left, vectors[i]);
    }
  }

  std::vector<double> values =
      stream.decide_on_host(matrix.diagonal, [&] { return solver->values(); });
  sort_across_blocks(stream, /*descends=*/matrix.is_bidiagonal(), values, vectors);
  if (driver.method == HostDriver::Method::inverse_iteration && !vectors.empty())
    stream.run(command::Orient{vectors.front()});
  return values;
}

}  // namespace offblas
