#include "routines/linpack/dqrsl.hpp"

namespace offblas {
namespace {

// Copies the rows `rows` of `from` to `to`, and writes zeros to all other rows of `to`.
void copy_rows_among_zeros(const HostBlas& host, const MatrixView& from, Range rows,
                           const MatrixView& to) {
  copy_stored(host, from.row_range(rows), to.row_range(rows));
  for_each_column_in_parallel(host, to, [&](Index col) {
    std::ranges::fill(column_of(to, col).first(rows.begin), 0);
    std::ranges::fill(column_of(to, col).subspan(rows.end), 0);
  });
}

}  // namespace

void FactoredDesign::effects_of(const MatrixView& y, const MatrixView& effects) const {
  copy_stored(host, y, effects);
  qr.reflect(rank, /*is_adjoint=*/true, effects);
}

void FactoredDesign::coefficients_from(const MatrixView& effects,
                                       const MatrixView& coefficients) const {
  copy_rows_among_zeros(host, effects, {0, rank}, coefficients);
  qr.substitute(rank, coefficients);
}

void FactoredDesign::reflect_back(const MatrixView& c, Range rows, const MatrixView& result) const {
  copy_rows_among_zeros(host, c, rows, result);
  qr.reflect(rank, /*is_adjoint=*/false, result);
}

std::array<Work, 1> Dqrsl::work() const {
  Work all = ScratchQr::priced_reflection(a, y.cols).work()[0];
  if (reflects_twice()) all.flops *= 2;
  if (wanted == Result::coefficients)
    all.flops += static_cast<double>(a.cols * a.cols) * static_cast<double>(y.cols);
  return {all};
}

std::tuple<Ormqr, Ormqr> Dqrsl::heavy_parts() const {
  return {ScratchQr::priced_reflection(a, y.cols),
          ScratchQr::priced_reflection(a, reflects_twice() ? y.cols : 0)};
}

// Converting the factors and forming block reflectors take as long as LINPACK needs for about
// twenty columns of y.
bool Dqrsl::has_blocked_form(const HostBlas& /*host*/) const {
  return y.cols >= 48 && a.cols >= 64 && work()[0].flops >= 5e7;
}

void Dqrsl::convert_into(const ScratchQr& qr, const HostBlas& host) const {
  for_each_column_in_parallel(host, a, [&](Index col) {
    const std::span<const double> from = column_of(a, col);
    const std::span<double> to = column_of(qr.matrix, col);
    std::ranges::copy(from.first(col + 1), to.begin());
    // The last row has no reflector, whatever `qraux` holds for it.
    const double tau = col + 1 < a.rows ? get<double>(qraux, col, 0) : 0;
    store(qr.tau, col, 0, tau);
    if (tau == 0) return;
    std::ranges::transform(from.subspan(col + 1), to.begin() + col + 1,
                           [tau](double value) { return value / tau; });
  });
}

Composition Dqrsl::compose(const Parts& parts) const {
  // R's own dqrcf reports a zero on the diagonal in `info`.
  for (Index i = 0; wanted == Result::coefficients && i < a.cols; ++i) {
    if (get<double>(a, i, i) == 0) return {.declined = Reason::unusual_matrix};
  }
  const ScratchQr qr(parts, a, y.cols);
  convert_into(qr, parts.host);
  const FactoredDesign design{qr, /*rank=*/a.cols, parts.host};
  if (wanted != Result::product_with_q)
    design.effects_of(y, wanted == Result::effects ? result : y);
  switch (wanted) {
    case Result::effects: break;
    case Result::product_with_q: design.reflect_back(y, {0, y.rows}, result); break;
    case Result::coefficients: design.coefficients_from(y, result); break;
    case Result::residuals: design.residuals_from(y, result); break;
    case Result::fitted_values: design.reflect_back(y, {0, a.cols}, result); break;
  }
  return {};
}

}  // namespace offblas
