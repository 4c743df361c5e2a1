#include "routines/getrf.hpp"

#include <numeric>

#include "kernels/lapack/aux_layout.hpp"
#include "offload/verify/bounded_sum.hpp"
#include "routines/blocked_factorisation.hpp"

namespace offblas {
namespace {

class BlockedLu final : public BlockedFactorisation {
 public:
  using BlockedFactorisation::BlockedFactorisation;

  const DeviceMatrix pivots = stream_.allocate_dense(1, std::min(a_.rows, a_.cols));

 private:
  DeviceMatrix pivots_of(Range cols) const { return pivots.block({{0, 1}, cols}); }

  void factorise_panel(Range cols) override {
    stream_.factorise_panel(Factorisation::lu, from_row(cols.begin, cols), pivots_of(cols),
                            cols.begin);
  }

  BlockUpdate prepare(Range source, Index slot) override {
    const DeviceMatrix l = a_.block({source, source}).as_triangle(Structure::unit_triangular, true);
    BlockUpdate update{source, stream_.pack(l, Scratch::triangle, slot)};
    if (source.end < a_.rows)
      update.below = stream_.pack(from_row(source.end, source), Scratch::below, slot);
    return update;
  }

  void apply(const BlockUpdate& update, Range cols, Index slot) override {
    apply_backward(update.source, cols);
    subtract(update.below,
             stream_.solve_block(update.triangle, a_.block({update.source, cols}), slot), cols,
             slot);
  }

  void apply_backward(Range source, Range cols) override {
    stream_.laswp(from_row(source.begin, cols), pivots_of(source), source.begin);
  }
};

struct LuSample {
  MatrixView diagonal, pivots;
  Sample cols, rows;
};

Index row_before_swaps(const MatrixView& pivots, Index row) {
  for (Index i = pivots.cols - 1; i >= 0; --i) {
    const Index other = pivot_in(pivots, i);
    row = row == i ? other : row == other ? i : row;
  }
  return row;
}

// By the residuals where the sampled rows and columns cross.
template <class Element>
bool is_lu_of(const MatrixView& a, const LuSample& sample) {
  const auto& [diagonal, pivots, cols, rows] = sample;
  // Pivoting bounds the multipliers, and so the tolerance, unless a pivot is subnormal.
  const double most = 1.001 * static_cast<double>(parts(a.precision));
  for (Index i = 0; i < rows.lines.count; ++i) {
    const Index row = rows.lines[i], source = row_before_swaps(pivots, row);
    for (Index k = 0; k < std::min(row, diagonal.rows); ++k) {
      if (size_of(get<Element>(rows.values, i, k)) > most &&
          size_of(get<Element>(diagonal, k, 0)) > 4 * Limits<Element>::min())
        return false;
    }
    for (Index j = 0; j < cols.lines.count; ++j) {
      const Index col = cols.lines[j];
      Sum<Element> residual;
      residual.add(-1, get<Element>(a, source, col));
      if (row <= col) residual.add(1, get<Element>(cols.values, row, j));
      for (Index k = 0; k < std::min(row, col + 1); ++k)
        residual.add(get<Element>(rows.values, i, k), get<Element>(cols.values, k, j));
      if (!residual.vanishes()) return false;
    }
  }
  return true;
}

// Whether a pivot is so small that rounding or underflow may have decided it. Another order of
// operations could then make it zero, and `info` must be the host's.
template <class Element>
bool has_doubtful_pivot(const MatrixView& a, double largest, const LuSample& sample) {
  const Index length = sample.diagonal.rows;
  const auto pivot = [&](Index i) { return size_of(get<Element>(sample.diagonal, i, 0)); };
  double least = INFINITY;
  for (Index i = 0; i < length; ++i) least = std::min(least, pivot(i));
  if (least < safe_minimum(a.precision)) return true;
  const double noise = 16 * rounding_noise<Element>(length);  // Growth adds to the errors.
  if (least > 2 * noise * largest) return false;

  // Rows and columns may have scales of their own, so each pivot is compared with those of its row
  // and column, as LAPACK's geequ finds them. That reads the whole matrix.
  std::vector<double> row_scales(a.rows);
  for (Index col = 0; col < a.cols; ++col) {
    for (Index row = 0; row < a.rows; ++row)
      row_scales[row] = std::max(row_scales[row], size_of(get<Element>(a, row, col)));
  }
  std::vector<Index> sources(a.rows);
  std::iota(sources.begin(), sources.end(), 0);
  for (Index col = 0; col < length; ++col) {
    std::swap(sources[col], sources[pivot_in(sample.pivots, col)]);
    const double relative = pivot(col) / row_scales[sources[col]];
    for (Index row = 0; relative <= noise && row < a.rows; ++row) {
      if (relative <= noise * (size_of(get<Element>(a, row, col)) / row_scales[row])) return true;
    }
  }
  return false;
}

// Makes the swaps of these columns' pivots, or takes them back.
void laswp(const Lapack& lapack, const MatrixView& a, Pivots ipiv, Range swaps, Order order) {
  if (a.size() == 0 || swaps.is_empty()) return;
  lapack.call("laswp", a.cols, a.data, a.col_stride, swaps.begin + 1, swaps.end, ipiv.data,
              Index{order == Order::forward ? 1 : -1});
}

}  // namespace

DeviceMatrix getrf(Stream& stream, const DeviceMatrix& a) {
  BlockedLu lu(stream, a);
  lu.emit(stream.blocking().strip);
  return lu.pivots;
}

std::array<Work, 1> Getrf::work() const {
  return {factorisation_work(Factorisation::lu, Family::getrf, a, 1)};
}

Getrf::Results Getrf::run(Stream& stream) const {
  const DeviceMatrix lu = stream.upload(a);
  return {lu, getrf(stream, lu)};
}

Verdict Getrf::check(Verifier& verifier, Results& results) const {
  const DeviceMatrix& lu = results.lu;
  const Index length = std::min(a.rows, a.cols), count = lines_to_sample(a, 16);
  const LuSample sample{
      verifier.fetch(lu.diagonal()), verifier.fetch_bytes(results.pivots),
      verifier.columns(lu.block({{0, length}, {0, a.cols}}), choose_lines(a.cols, count)),
      verifier.rows(lu.block({{0, a.rows}, {0, length}}), count)};
  // An overflow spreads down its column: to a pivot, or in a wide matrix to the last row.
  const MatrixView last_row = verifier.fetch(lu.block({{length - 1, length}, {length, a.cols}}));
  verifier.wait();
  for (Index col = 0; col < length; ++col) {
    const Index row = pivot_in(sample.pivots, col);
    if (row < col || row >= a.rows) return Verdict::wrong;
  }
  results.checked_pivots = sample.pivots;
  // Growth can overflow an LU of any matrix.
  for (const MatrixView& part :
       {sample.diagonal, sample.cols.values, sample.rows.values, last_row}) {
    if (!magnitudes_of(part).is_finite()) return Verdict::unusual;
  }
  return with_element_type(a.precision, [&]<class Element>(Element) {
    if (!is_lu_of<Element>(a, sample)) return Verdict::wrong;
    return has_doubtful_pivot<Element>(a, verifier.inputs().largest, sample) ? Verdict::unusual
                                                                             : Verdict::right;
  });
}

void Getrf::write(Commit& commit, const Results& results) const {
  for (Index col = 0; col < results.checked_pivots.cols; ++col)
    ipiv.set(col, pivot_in(results.checked_pivots, col));
  commit.write(results.lu, a);
}

Index Getrf::finish(const Progress& progress, const HostBlas& host) const {
  const Cut cut(a, progress.columns[0]);
  if (cut.behind.is_empty()) return 0;  // The device writes no factors with a zero pivot.
  const Lapack& lapack = host.lapack;
  const MatrixView finished = a.block({cut.all_rows, cut.before});
  const MatrixView top = a.block({cut.before, cut.behind}), rest = a.block({cut.below, cut.behind});
  // The host may choose other pivots from here on, so the device's are taken back.
  laswp(lapack, finished, ipiv, cut.later(), Order::backward);
  laswp(lapack, a.block({cut.all_rows, cut.behind}), ipiv, cut.before, Order::forward);
  if (top.size() > 0) {
    host.run(in_place(
        Operation::triangular_solve, 1,
        a.block({cut.before, cut.before}).as_triangle(Structure::unit_triangular, true), top));
    host.run({-1, 1, a.block({cut.below, cut.before}), top, rest});
  }
  if (rest.size() == 0) return 0;
  const Index info = lapack.call("getrf", rest.rows, rest.cols, rest.data, rest.col_stride,
                                 ipiv.from(cut.before.end).data);
  for (Index i = cut.before.end; i < cut.length; ++i) ipiv.set(i, ipiv[i] + cut.before.end);
  laswp(lapack, finished, ipiv, cut.later(), Order::forward);
  return info == 0 ? 0 : cut.before.end + info;
}

}  // namespace offblas
