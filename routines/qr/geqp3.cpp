#include "routines/qr/geqp3.hpp"

#include <numeric>

#include "routines/elimination/row_swaps.hpp"

namespace offblas {
namespace {

// A round resolves at least a factor of 16 in length, and over 2000 in double precision. This many
// cover all that rounding leaves of a matrix, and the host's geqp3 takes any rest that is graded
// more steeply.
constexpr int kMostPivotingRounds = 8;

// The host's geqp3 also takes a rest with fewer rows or columns than this.
constexpr Index kSmallestPivotingRound = 64;

// Swaps each column i of `matrix` in turn with column `swaps[i]`. Each thread takes a band of rows.
void swap_columns(const HostBlas& host, const MatrixView& matrix, std::span<const Index> swaps) {
  const auto swap_in_band = [&](Range rows) {
    for (Index col = 0; col < std::ssize(swaps); ++col) {
      if (swaps[col] != col)
        std::swap_ranges(matrix.at(rows.begin, col), matrix.at(rows.end, col),
                         matrix.at(rows.begin, swaps[col]));
    }
  };
  constexpr Index kLeastBandRows = 256;
  const auto swap_in_bands = [&](Range bands) {
    swap_in_band({bands.begin * kLeastBandRows, std::min(matrix.rows, bands.end * kLeastBandRows)});
  };
  const Index bytes = matrix.rows * std::ssize(swaps) * element_bytes(matrix.precision);
  for_each_range_in_parallel(host, ceil_div(matrix.rows, kLeastBandRows), bytes,
                             std::cref(swap_in_bands));
}

// Has the host's geqp3 factorise the trailing matrix from row and column `first` on. Returns the
// swaps of columns that it has made there.
std::vector<Index> factorise_rest_on_host(const ScratchQr& qr, Index first, const Lapack& lapack) {
  const MatrixView rest = qr.matrix.block({{first, qr.matrix.rows}, {first, qr.matrix.cols}});
  std::vector<Index> storage(rest.cols), sources(rest.cols);
  std::vector<double> rwork(2 * rest.cols);
  const auto call = [&](const auto&... last) {
    lapack.call("geqp3", rest.rows, rest.cols, rest, storage.data(), qr.tau.at(first, 0),
                qr.workspace.data, qr.workspace.rows, last...);
  };
  is_complex(rest.precision) ? call(rwork.data()) : call();
  for (Index i = 0; i < rest.cols; ++i)
    sources[i] = Pivots{storage.data(), lapack.wide_integers}[i];
  return swaps_for(sources);
}

// Whether each of the `steps` took the longest remaining column, as far as LAPACK's own tracking of
// the lengths could tell. A column's remaining length at step i is that of its part of R from row i
// down.
bool has_greedy_pivots(const HostBlas& host, const MatrixView& r, Range steps) {
  const double allowance = 1 + 8 * std::sqrt(unit_roundoff(r.precision));
  std::vector<double> limits(steps.end);
  for (Index i = steps.begin; i < steps.end; ++i)
    limits[i] = allowance * std::norm(element_at(r, i, i));
  std::atomic<bool> is_greedy = true;
  with_element_type(r.precision, [&]<class Element>(Element) {
    for_each_column_in_parallel(host, r.row_range({0, std::min(r.rows, r.cols)}), [&](Index col) {
      double squares = 0;
      for (Index row = std::min(col, r.rows - 1); row >= steps.begin; --row) {
        squares += std::norm(Scalar(get<Element>(r, row, col)));
        if (row < steps.end && !std::islessequal(squares, limits[row])) is_greedy = false;
      }
    });
  });
  return is_greedy;
}

}  // namespace

std::array<Work, 1> Geqp3::work() const {
  Work all = factorisation_work(Factorisation::qr, Family::geqp3, a, /*share=*/2);
  all.panel_work += GramPivots{a}.work().back().panel_work;
  return {all};
}

std::optional<std::vector<Index>> Geqp3::factorise(const ScratchQr& qr, const Parts& parts) const {
  const HostBlas& host = parts.host;
  const Index length = qr.tau.rows;
  std::vector<Index> sources(a.cols), swaps;
  std::iota(sources.begin(), sources.end(), 0);
  Index done = 0;
  // Makes the `swaps`, which count from column `done`, in the first `rows` rows.
  const auto make_swaps = [&](Index rows) {
    swap_columns(host, qr.matrix.block({{0, rows}, {done, a.cols}}), swaps);
    for (Index i = 0; i < std::ssize(swaps); ++i)
      std::swap(sources[done + i], sources[done + swaps[i]]);
  };
  const auto eliminate_swapped_columns = [&] {
    make_swaps(a.rows);
    if (!swaps.empty()) qr.factorise({done, done + std::ssize(swaps)});
    done += std::ssize(swaps);
  };

  copy_stored(host, a, qr.matrix);
  for (Index col = 0; col < a.cols; ++col) {
    if (jpvt[col] != 0) swaps.push_back(col);
  }
  eliminate_swapped_columns();
  const Index fixed = done;
  for (int round = 0; round < kMostPivotingRounds && done < length; ++round) {
    if (round > 0 && length - done < kSmallestPivotingRound) break;
    run_part(parts, GramPivots{qr.matrix.block({{done, a.rows}, {done, a.cols}}), &swaps});
    if (swaps.empty()) break;
    eliminate_swapped_columns();
  }
  if (done == 0) return std::nullopt;
  if (done < length) {
    swaps = factorise_rest_on_host(qr, done, host.lapack);
    make_swaps(done);
  }
  if (fixed < length && !has_greedy_pivots(host, qr.matrix, {fixed, done})) return std::nullopt;
  return sources;
}

void Geqp3::write(const ScratchQr& qr, std::span<const Index> sources,
                  const HostBlas& host) const noexcept {
  copy_stored(host, qr.matrix, a);
  if (tau.data != nullptr) copy_stored(host, qr.tau, tau);
  for (Index col = 0; col < a.cols; ++col) jpvt.set(col, sources[col] + 1);
}

Composition Geqp3::compose(const Parts& parts) const {
  const ScratchQr qr(parts, a, /*most_sides=*/0);
  const std::optional<std::vector<Index>> sources = factorise(qr, parts);
  if (!sources) return {.declined = Reason::doubtful_result};
  write(qr, *sources, parts.host);
  return {};
}

}  // namespace offblas
