#include "routines/linpack/dqrdc2.hpp"

#include "routines/linpack/dqrsl.hpp"

namespace offblas {
namespace {

// Copies column `source_of(col)` of `from` to each column `col` of `to`. Adding zero turns -0 into
// +0: LAPACK would take that sign for the reflector's, where LINPACK ignores it.
void gather_columns(const HostBlas& host, const MatrixView& from, const MatrixView& to,
                    const auto& source_of) {
  for_each_column_in_parallel(host, to, [&](Index col) {
    std::ranges::transform(column_of(from, source_of(col)), column_of(to, col).begin(),
                           [](double value) { return value + 0.0; });
  });
}

// LAPACK leaves a column alone that is already zero below the diagonal, and gives it a tau of zero.
// LINPACK reflects it with a tau of two, which negates that row of R. Neither reflects the last
// row.
void reflect_finished_columns(const ScratchQr& qr) {
  const MatrixView& r = qr.matrix;
  for (Index row = 0; row < std::min(r.rows - 1, r.cols); ++row) {
    if (get<double>(qr.tau, row, 0) != 0 || get<double>(r, row, row) == 0) continue;
    store(qr.tau, row, 0, 2.0);
    for (Index col = row; col < r.cols; ++col) store(r, row, col, -get<double>(r, row, col));
  }
}

}  // namespace

// With few columns, LAPACK's geqrf is unblocked too, and the copies cost as much as it saves. A
// small matrix would lose by the second factorisation that an aliased column needs.
bool Dqrdc2::has_blocked_form(const HostBlas& /*host*/) const {
  return std::min(a.rows, a.cols) >= kFewestBlockedColumns && work()[0].flops >= 3e8;
}

std::optional<LimitedPivoting> Dqrdc2::factorise(const ScratchQr& qr, const HostBlas& host) const {
  gather_columns(host, a, qr.matrix, std::identity());
  qr.factorise({0, a.cols});
  std::optional<LimitedPivoting> pivoting = find_aliased_columns(qr, tolerance, host.lapack);
  if (!pivoting || pivoting->rank == 0) return std::nullopt;
  if (!std::ranges::is_sorted(pivoting->sources)) {
    gather_columns(host, a, qr.matrix, [&](Index col) { return pivoting->sources[col]; });
    qr.factorise({0, a.cols});
  }
  reflect_finished_columns(qr);
  return pivoting;
}

void Dqrdc2::write(const ScratchQr& qr, LimitedPivoting& pivoting,
                   const HostBlas& host) const noexcept {
  const Index last_row = a.rows - 1;
  for_each_column_in_parallel(host, a, [&](Index col) {
    const std::span<const double> from = column_of(qr.matrix, col);
    const std::span<double> to = column_of(a, col);
    // A column without a reflector keeps its remaining length in `qraux`.
    const double tau = col < last_row ? get<double>(qr.tau, col, 0) : std::abs(from.back());
    const Index in_triangle = std::min(col + 1, a.rows);
    std::ranges::copy(from.first(in_triangle), to.begin());
    std::ranges::transform(from.subspan(in_triangle), to.begin() + in_triangle,
                           [tau](double value) { return tau * value; });
    store(qraux, col, 0, tau);
  });
  for (Index& source : pivoting.sources) source = labels[source];
  for (Index col = 0; col < a.cols; ++col) labels.set(col, pivoting.sources[col]);
  rank.set(0, pivoting.rank);
}

Composition Dqrdc2::compose(const Parts& parts) const {
  const ScratchQr qr(parts, a, /*most_sides=*/0);
  std::optional<LimitedPivoting> pivoting = factorise(qr, parts.host);
  if (!pivoting) return {.declined = Reason::doubtful_rank};
  write(qr, *pivoting, parts.host);
  return {};
}

std::array<Work, 2> Dqrls::work() const {
  Work there_and_back = ScratchQr::priced_reflection(factorisation.a, y.cols).work()[0];
  there_and_back.flops *= 2;
  there_and_back.bytes *= 2;
  return {factorisation.work()[0], there_and_back};
}

std::tuple<Geqrf, Ormqr, Ormqr> Dqrls::heavy_parts() const {
  const Ormqr reflection = ScratchQr::priced_reflection(factorisation.a, y.cols);
  return {ScratchQr::priced_factorisation(factorisation.a), reflection, reflection};
}

Composition Dqrls::compose(const Parts& parts) const {
  const HostBlas& host = parts.host;
  const ScratchQr qr(parts, factorisation.a, y.cols);
  std::optional<LimitedPivoting> pivoting = factorisation.factorise(qr, host);
  if (!pivoting) return {.declined = Reason::doubtful_rank};
  const FactoredDesign design{qr, pivoting->rank, host};
  design.effects_of(y, effects);
  design.coefficients_from(effects, coefficients);
  design.residuals_from(effects, residuals);
  factorisation.write(qr, *pivoting, host);
  return {};
}

}  // namespace offblas
