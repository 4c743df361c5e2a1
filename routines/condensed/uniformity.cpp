#include "routines/condensed/uniformity.hpp"

#include "offload/verify/rounding.hpp"

namespace offblas {
namespace {

// A matrix counts as graded if its smallest row or column norm is below this fraction of the
// largest. LAPACK's other methods can beat the accuracy of divide and conquer by up to the inverse
// of that ratio. But deflation here preserves the smallest scale, so down to this ratio they are
// only a few times more accurate.
constexpr double kLeastOrdinaryRatio = 0x1p-7;

// The threshold for a well-connected matrix. A unit vector is multiplied by |A| and its transpose,
// up to four times in all (the "walk"). Every column must then have received, relative to its norm,
// at least this fraction of what any other has. The first reflectors of a reduction then reach all
// rows, so that no row escapes the rounding errors of the others.
constexpr double kLeastShareOfWalk = 0x1p-16;

// Uploads a probe matrix whose random vectors are zero, and whose last column holds size(row). The
// probe product kernel multiplies that last column by the magnitudes of a matrix's elements, so it
// can then be used to compute about |matrix| * size.
DeviceMatrix probe_of_sizes(Stream& stream, Index rows, const std::function<double(Index)>& size) {
  const HostMatrix probe = stream.host_vector(rows * command::kProbeColumns, [&](Index at) {
    const Index row = at - command::kProbeVectors * rows;
    return row < 0 ? 0 : size(row);
  });
  return stream.upload_vector(probe).reshaped(rows, command::kProbeColumns);
}

// The ratio of the smallest nonzero size to the largest. Returns 0, which makes the matrix count as
// graded, if any size is not finite or all are zero.
double smallest_over_largest(const std::vector<double>& sizes) {
  const Magnitudes all = magnitudes_of(as_column(sizes));
  return all.is_finite() && all.largest > 0 ? all.smallest / all.largest : 0;
}

}  // namespace

Uniformity Uniformity::of(Stream& stream, double factor, const DeviceMatrix& matrix,
                          const DeviceMatrix& product) {
  const bool is_hermitian = matrix.shape.is_mirrored();
  const DeviceMatrix other_way = is_hermitian ? matrix : matrix.transposed();
  const DeviceMatrix by_columns =
      is_hermitian ? product
                   : stream.probe_product(
                         other_way, probe_of_sizes(stream, matrix.rows, [](Index) { return 1; }));
  const Future rows = stream.read(product), columns = is_hermitian ? rows : stream.read(by_columns);
  const auto column_norms =
      stream.decide_on_host(std::vector<double>(), [&] { return sizes_of_terms(columns.get()); });

  // The connectivity test starts with all its weight on the largest column. Each round multiplies
  // by |matrix| and then by its transpose, which spreads the weight to the rows and back to the
  // columns.
  const Index start = std::ranges::max_element(column_norms) - column_norms.begin();
  DeviceMatrix walk =
      probe_of_sizes(stream, matrix.cols, [&](Index col) { return col == start ? factor : 0; });
  const auto walk_one_round = [&] {
    walk =
        stream.probe_product(other_way, stream.scaled(factor, stream.probe_product(matrix, walk)));
  };
  const auto has_reached_all = [&] {
    const std::vector<double> brought = sizes_of_terms(stream.read(walk).get());
    std::vector<double> shares;
    for (std::size_t col = 0; col < brought.size(); ++col) {
      if (column_norms[col] != 0) shares.push_back(brought[col] / (factor * column_norms[col]));
    }
    return std::ranges::count(shares, 0.0) == 0 &&
           smallest_over_largest(shares) >= kLeastShareOfWalk;
  };
  walk_one_round();
  // One round reaches all columns of a dense matrix. Only other matrices get a second round.
  const bool is_dense = stream.decide_on_host(/*planned=*/true, has_reached_all);
  stream.run_if(!is_dense, [&] {
    walk = stream.scaled(factor, walk);
    walk_one_round();
  });
  return stream.decide_on_host(Uniformity{}, [&] {
    return Uniformity{.row_ratio = smallest_over_largest(sizes_of_terms(rows.get())),
                      .column_ratio = smallest_over_largest(column_norms),
                      .is_well_connected = is_dense || has_reached_all(),
                      .smallest_element = factor * stream.inputs().smallest,
                      .precision = matrix.precision};
  });
}

void Uniformity::discount_rows_by(const MatrixView& product) {
  row_ratio = std::max(row_ratio, smallest_over_largest(sizes_of_terms(product)));
}

bool Uniformity::is_ordinary() const {
  return is_well_connected && std::min(row_ratio, column_ratio) >= kLeastOrdinaryRatio;
}

// The trailing matrix is updated only after a whole panel, so every column of a panel suffers
// rounding errors in proportion to the largest elements that remained when the panel began. In a
// graded matrix the first few reflectors remove a handful of huge elements, so the panels start at
// one column and double in width, unless the matrix is ordinary.
void Uniformity::for_each_panel(Stream& stream, Index columns, Index widest,
                                const std::function<void(Range)>& reduce) const {
  // Up to this order LAPACK uses its unblocked code, which updates the matrix after every column.
  // Panels of one column match that accuracy.
  constexpr Index kLargestUnblockedOrder = 128;
  if (!is_ordinary() && columns <= kLargestUnblockedOrder)
    return for_each_part({0, columns}, 1, reduce);
  stream.run_if(!is_ordinary(), [&] {
    for (Index begin = 0, end = 1; begin < widest; begin = end, end *= 2)
      reduce({begin, std::min(end, widest)});
  });
  for_each_part({is_ordinary() ? 0 : widest, columns}, widest, reduce);
}

bool Uniformity::has_underflowed(const std::vector<double>& column_lengths) const {
  // In an ordinary matrix, anything small enough to underflow is far below the rounding errors.
  if (is_ordinary()) return false;
  // Two things can go wrong with a short column. The cube of its norm may underflow. And the kernel
  // in reduction.cl treats the part of a column below its top element as zero if that part's norm
  // is under `dropped`, which is harmless only if `dropped` is negligible compared with the
  // column's norm.
  const double shortest_to_cube = std::cbrt(safe_minimum(precision));
  const double dropped = negligible_length(precision);
  // In a dense matrix, a few elements that are tiny by chance do not make any column short, so the
  // scales of the rows and columns count instead of the smallest element.
  const double smallest = is_well_connected ? smallest_scale() : smallest_element;
  return std::ranges::any_of(column_lengths, [&](double length) {
    return (length > 0 && length < shortest_to_cube) ||
           (smallest < dropped && length * unit_roundoff(precision) < dropped);
  });
}

}  // namespace offblas
