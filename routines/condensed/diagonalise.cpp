#include "routines/condensed/diagonalise.hpp"

#include <numeric>

#include "routines/condensed/divide_and_conquer.hpp"
#include "routines/elimination/row_swaps.hpp"

namespace offblas {
namespace {

// The cost model's estimate of the host's work in divide and conquer: a matrix of order n takes
// this many times n * n divisions. The figure covers, over all levels, the iterations for the roots
// of the secular equations, the recomputed z, the vectors' norms and the merge factors.
constexpr double kDivisionsPerElement = 16;

// Merges two halves on the device: multiplies the block diagonal `square`, whose two blocks meet at
// `middle`, by the matrix whose columns `factor` generates. Both blocks are packed into copies
// first, so the product can overwrite `square`.
void merge(Stream& stream, const DeviceMatrix& square, Index middle, const Generator& factor) {
  const Arena::Scope scope(stream.arena());
  const Blocking& blocking = stream.blocking();
  const std::array halves{Range{0, middle}, Range{middle, square.rows}};
  const std::array packed{stream.pack(Operand::left, square.block({halves[0], halves[0]})),
                          stream.pack(Operand::left, square.block({halves[1], halves[1]}))};
  const Index longest_sum = std::max(blocking.block, blocking.kernel.granule());
  // Padding each column to the transfer alignment lets a strip of any number of columns be uploaded
  // directly, without a staging buffer.
  const Index padded_rows = round_up(square.rows, kAlignment / element_bytes(square.precision));
  stream.for_each_strip({0, square.cols}, ceil_div(blocking.strip, 4), [&](Range cols) {
    const DeviceMatrix strip = stream.allocate_dense(padded_rows, cols.size());
    stream.upload_generated(
        [factor, cols](Index col, const MatrixView& to) { factor(cols.begin + col, to); }, strip);
    for (std::size_t i = 0; i < halves.size(); ++i) {
      const PackedView right = stream.pack(Operand::right, strip.row_range(halves[i]).transposed());
      for_each_part({0, right.depth}, longest_sum, [&](Range depth) {
        stream.gemm({packed[i].block({0, packed[i].rows}, depth),
                     right.block({0, right.rows}, depth), square.block({halves[i], cols}),
                     /*alpha=*/1, /*beta=*/depth.begin == 0 ? 0.0 : 1.0});
      });
    }
  });
}

// Sorts all values, and permutes the columns of `vectors` to match. Divide and conquer sorts the
// values only within each independent block of the matrix.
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
  // The uploads that generate the merge factors share ownership of the solver, because after a
  // device fault they may still be running when this function has been left.
  std::shared_ptr<DivideAndConquer> solver;
  // A dry run cannot know where the matrix splits, so it assumes a single block, which has the
  // largest merges and needs the most device memory.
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

  // Emits the device's work for one node of the tree: a leaf's vectors are uploaded, and a higher
  // node multiplies the vectors of its two halves by its merge factor.
  const auto emit_node = [&](std::size_t level, std::size_t index, Vectors side,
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
        stream.decide_on_host(/*planned=*/true, [&] { return solver->solve(level, stream); });
    if (!has_converged) return {};
    for (std::size_t index = 0; index < tree.levels[level].size(); ++index) {
      for (std::size_t i = 0; i < vectors.size(); ++i)
        emit_node(level, index, i == 0 ? Vectors::right : Vectors::left, vectors[i]);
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
