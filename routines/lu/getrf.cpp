#include "routines/lu/getrf.hpp"

#include <cfloat>
#include <numeric>

#include "kernels/lapack/aux_layout.hpp"

namespace offblas {
namespace {

// The panel and update steps of a right-looking blocked LU factorisation with partial pivoting.
class BlockedLu final : public BlockedFactorisation {
 public:
  using BlockedFactorisation::BlockedFactorisation;

  const DeviceMatrix pivots = stream_.allocate_dense(1, std::min(a_.rows, a_.cols));

 private:
  DeviceMatrix pivots_of(Range cols) const { return pivots.block({{0, 1}, cols}); }

  void factorise_panel(Range cols) override {
    stream_.run(command::Panel{Factorisation::lu, rows_from(cols.begin, cols), pivots_of(cols),
                               cols.begin});
  }

  BlockUpdate prepare(Range source) override {
    const DeviceMatrix l =
        a_.block({source, source}).as_triangle(Structure::unit_triangular, /*lower=*/true);
    BlockUpdate update{source, stream_.pack(Operand::left, l)};
    if (source.end < a_.rows)
      update.below = stream_.pack(Operand::left, rows_from(source.end, source));
    return update;
  }

  void apply(const BlockUpdate& update, Range cols) override {
    apply_backward(update.source, cols);
    subtract_product(update.below,
                     stream_.solve_block(update.triangle, a_.block({update.source, cols})), cols);
  }

  void apply_backward(Range source, Range cols) override {
    if (cols.is_empty()) return;
    stream_.run(command::Laswp{rows_from(source.begin, cols), pivots_of(source), source.begin});
  }
};

// Whether the multipliers in the last row of L are as small as partial pivoting guarantees: at most
// 1, or 2 in |re| + |im| for complex numbers. Larger ones mean that the device pivoted wrongly. The
// residual cannot show that, because its tolerance grows with the size of the factors.
bool has_bounded_multipliers(const MatrixView& last_row, const MatrixView& diagonal) {
  const double smallest_normal = is_double(diagonal.precision) ? DBL_MIN : FLT_MIN;
  for (Index col = 0; col < last_row.cols; ++col) {
    if (size_of(element_at(last_row, 0, col)) >
            1.001 * static_cast<double>(parts(diagonal.precision)) &&
        size_of(element_at(diagonal, col, 0)) > 4 * smallest_normal)
      return false;
  }
  return true;
}

// Whether some pivot is so small that rounding or underflow may have decided its value. Another
// order of operations could then make the pivot exactly zero, so the host must compute `info`.
// `largest` is the largest element of `a`, `diagonal` is that of U, and `sources` gives the
// original row of each pivot.
template <class Element>
bool has_doubtful_pivot(const MatrixView& a, double largest, const MatrixView& diagonal,
                        std::span<const Index> sources) {
  const Index length = diagonal.rows;
  const auto size_at = [](const MatrixView& matrix, Index row, Index col) {
    return size_of(Scalar(get<Element>(matrix, row, col)));
  };
  const auto pivot = [&](Index i) { return size_at(diagonal, i, 0); };
  double least = INFINITY;
  for (Index i = 0; i < length; ++i) least = std::min(least, pivot(i));
  if (least < safe_minimum(a.precision)) return true;
  // The factor 16 allows for element growth, which adds to the rounding errors.
  const double noise = 16 * rounding_noise(a.precision, length);
  if (least > 2 * noise * largest) return false;

  // A small pivot is harmless if its whole row or column is small. Each pivot is therefore compared
  // with the scales of its own row and column, computed as in LAPACK's geequ. Finding the scales
  // reads the whole matrix, which is why the cheap tests above come first.
  std::vector<double> row_scales(a.rows);
  for (Index col = 0; col < a.cols; ++col) {
    for (Index row = 0; row < a.rows; ++row)
      row_scales[row] = std::max(row_scales[row], size_at(a, row, col));
  }
  for (Index col = 0; col < length; ++col) {
    const double relative = pivot(col) / row_scales[sources[col]];
    for (Index row = 0; relative <= noise && row < a.rows; ++row) {
      if (relative <= noise * (size_at(a, row, col) / row_scales[row])) return true;
    }
  }
  return false;
}

}  // namespace

void laswp(const Lapack& lapack, const MatrixView& a, Pivots ipiv, Range swaps, Order order) {
  if (a.size() == 0 || swaps.is_empty()) return;
  if (a.row_stride == 1) {
    lapack.call("laswp", a.cols, a, swaps.begin + 1, swaps.end, ipiv.data,
                Index{order == Order::forward ? 1 : -1});
    return;
  }
  // The matrix is row-major, so each row is contiguous and is swapped directly.
  const auto swap_row = [&](Range row) {
    if (const Index other = ipiv[row.begin]; other != row.begin)
      std::swap_ranges(a.at(row.begin, 0), a.at(row.begin, a.cols), a.at(other, 0));
  };
  for_each_part(swaps, 1, swap_row, /*backward=*/order == Order::backward);
}

DeviceLu getrf(Stream& stream, const MatrixView& a) {
  BlockedLu lu(stream, a);
  lu.emit(stream.blocking().strip);
  return {lu.input, lu.pivots};
}

std::vector<Index> sources_of_rows(Index rows, Index swaps,
                                   const std::function<Index(Index)>& pivot) {
  std::vector<Index> sources(rows);
  std::iota(sources.begin(), sources.end(), 0);
  for (Index row = 0; row < swaps; ++row) std::swap(sources[row], sources[pivot(row)]);
  return sources;
}

std::array<Work, 1> Getrf::work() const {
  return {factorisation_work(Factorisation::lu, Family::getrf, a, /*share=*/1)};
}

Getrf::Results Getrf::results_of(Stream& stream, const DeviceLu& factors) {
  const auto& [lu, pivots] = factors;
  const DeviceMatrix& both = lu.matrix;
  const Range length{0, pivots.cols};
  const DeviceMatrix l = both.block({{0, both.rows}, length}),
                     u = both.block({length, {0, both.cols}});
  const Sealed sealed = stream.seal(both);
  const DeviceMatrix by_u =
      stream.probe_product(u.as_triangle(Structure::triangular, /*lower=*/false), lu.probes);
  const DeviceMatrix by_l =
      stream.probe_product(l.as_triangle(Structure::unit_triangular, /*lower=*/true), by_u);
  return {sealed, stream.read(pivots), stream.equation(by_l, lu.product)};
}

Verdict Getrf::check(Stream& stream, Results& results) const {
  const DeviceMatrix& lu = results.lu.matrix;
  const Index length = std::min(a.rows, a.cols);
  const Future diagonal = stream.read(lu.diagonal());
  const Future last_row =
      stream.read(lu.block({{a.rows - 1, a.rows}, {0, std::min(a.rows - 1, length)}}));
  const MatrixView& pivots = results.pivots.get();
  for (Index col = 0; col < length; ++col) {
    if (const Index row = pivot_in(pivots, col); row < col || row >= a.rows) return Verdict::wrong;
  }
  std::vector<Index>& sources = results.residual.row_sources;
  sources = sources_of_rows(a.rows, length, [&](Index col) { return pivot_in(pivots, col); });
  if (const Verdict verdict = stream.judge({&results.residual, 1}); verdict != Verdict::right)
    return verdict;
  return with_element_type(a.precision, [&]<class Element>(Element) {
    if (!has_bounded_multipliers(last_row.get(), diagonal.get())) return Verdict::wrong;
    return has_doubtful_pivot<Element>(a, stream.inputs().largest, diagonal.get(), sources)
               ? Verdict::unusual
               : Verdict::right;
  });
}

void Getrf::write(Commit& commit, const Results& results) const {
  commit.store([&] {
    const MatrixView& pivots = results.pivots.get();
    for (Index col = 0; col < pivots.cols; ++col) ipiv.set(col, pivot_in(pivots, col));
  });
  commit.write(results.lu, a);
}

Index Getrf::factorise_trailing(const Cut& cut, const Parts& parts) const {
  const MatrixView l =
      a.block({cut.finished, cut.finished}).as_triangle(Structure::unit_triangular, /*lower=*/true);
  const MatrixView top = a.block({cut.finished, cut.behind}),
                   rest = a.block({cut.below, cut.behind});
  laswp(parts.host.lapack, a.col_range(cut.behind), ipiv, cut.finished, Order::forward);
  run_part(parts, in_place(Operation::triangular_solve, 1, l, top));
  if (rest.size() == 0) return 0;
  run_part(parts, gemm_problem(-1, a.block({cut.below, cut.finished}), top, 1, rest));
  const Index info = run_part(parts, Getrf{rest, ipiv.from(cut.finished.end)});
  for (Index i = cut.finished.end; i < cut.length; ++i) ipiv.set(i, ipiv[i] + cut.finished.end);
  laswp(parts.host.lapack, a.col_range(cut.finished), ipiv, cut.unfinished(), Order::forward);
  return info == 0 ? 0 : cut.finished.end + info;
}

Index Getrf::finish(const Progress& progress, const HostBlas& host) const {
  const Cut cut(a, progress.columns[0]);
  // If every column was written, `info` is 0: the device never writes factors with a zero pivot.
  if (cut.behind.is_empty()) return 0;
  if (cut.finished.is_empty()) return host.lapack.call("getrf", a.rows, a.cols, a, ipiv.data);
  // The written columns of L already include the device's row swaps for the unwritten columns. The
  // host may choose different pivots for those columns, so the device's swaps are undone first.
  laswp(host.lapack, a.col_range(cut.finished), ipiv, cut.unfinished(), Order::backward);
  return factorise_trailing(cut, parts_on_host(host));
}

Index Getrf::by_halves(const Parts& parts) const {
  const Cut cut = Cut::in_half(a);
  const Index first = run_part(parts, Getrf{a.col_range(cut.finished), ipiv});
  const Index second = factorise_trailing(cut, parts);
  return first != 0 ? first : second;
}

}  // namespace offblas
