#include "routines/condensed/uniformity.hpp"

#include "offload/verify/rounding.hpp"

namespace offblas {
namespace {

// The other methods can be more accurate than divide and conquer by up to the inverse of this ratio
// of norms. Since deflation spares the smallest scale, their lead stays at a few times down to it.
constexpr double kLeastOrdinaryRatio = 0x1p-7;

// A walk of four steps must bring every column at least this share of what it brings any other.
// The first reflectors then reach all rows, so that none is spared the others' rounding errors.
constexpr double kLeastShareOfWalk = 0x1p-16;

// The last column of a probe product holds the sizes of its terms: about |matrix| * |vector|.
// Returns a probe whose sizes are those given, and whose vectors are zero.
DeviceMatrix probe_of_sizes(Stream& stream, Index rows, const std::function<double(Index)>& size) {
  const HostMatrix probe = stream.host_vector(rows * command::kProbeColumns, [&](Index at) {
    const Index row = at - command::kProbeVectors * rows;
    return row < 0 ? 0 : size(row);
  });
  return stream.upload_vector(probe).reshaped(rows, command::kProbeColumns);
}

// Of the sizes that are not zero. A size that is not finite makes the matrix count as graded.
double smallest_over_largest(const std::vector<double>& sizes) {
  const Index count = std::ssize(sizes);
  const Magnitudes all = magnitudes_of(col_major(Precision::f64, sizes.data(), count, 1, count));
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

  // The walk starts from the largest column, and each round goes to the rows and back to the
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
  const bool is_dense = stream.decide_on_host(true, has_reached_all);  // One round is enough then.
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

// The matrix is updated only after a panel, so every column of a panel suffers the rounding errors
// of the largest elements that were left at its start. The first few reflectors take a handful of
// huge elements away, and so panels begin narrow unless the matrix is ordinary.
void Uniformity::for_each_panel(Stream& stream, Index columns, Index widest,
                                const std::function<void(Range)>& reduce) const {
  // LAPACK updates a matrix of up to this order after every column.
  constexpr Index kLargestUnblockedOrder = 128;
  if (!is_ordinary() && columns <= kLargestUnblockedOrder)
    return for_each_part({0, columns}, 1, reduce);
  stream.run_if(!is_ordinary(), [&] {
    for (Index begin = 0, end = 1; begin < widest; begin = end, end *= 2)
      reduce({begin, std::min(end, widest)});
  });
  for_each_part({is_ordinary() ? 0 : widest, columns}, widest, reduce);
}

bool Uniformity::has_underflowed(const Condensed& reduced) const {
  if (is_ordinary()) return false;  // Whatever was that small lay below the rounding errors.
  // The cube of a column's length must keep its digits. And reduction.cl drops the part of a column
  // below its top if that is shorter than `dropped`, which must be negligible beside the column.
  const double shortest_to_cube = std::cbrt(safe_minimum(precision));
  const double dropped = negligible_length(precision);
  // In a dense matrix, a few elements that are tiny by chance make no column short.
  const double smallest = is_well_connected ? smallest_scale() : smallest_element;
  return std::ranges::any_of(reduced.column_lengths(), [&](double length) {
    return (length > 0 && length < shortest_to_cube) ||
           (smallest < dropped && length * unit_roundoff(precision) < dropped);
  });
}

}  // namespace offblas
