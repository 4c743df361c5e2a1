#include "routines/qr/geqrf.hpp"

#include "host/workspace.hpp"
#include "kernels/lapack/aux_layout.hpp"
#include "routines/qr/ormqr.hpp"

namespace offblas {
namespace {

// The panel and update steps of a blocked Householder QR factorisation.
class BlockedQr final : public BlockedFactorisation {
 public:
  using BlockedFactorisation::BlockedFactorisation;

  const DeviceQr factors{
      input, stream_.allocate_dense(aux_per_column(Factorisation::qr), std::min(a_.rows, a_.cols))};

 private:
  bool is_tall(Range cols) const {
    return a_.rows - cols.begin > command::TallQrPanel::kLongestOtherPanel;
  }

  Index panel_width(Range cols) const override {
    const Index usual = BlockedFactorisation::panel_width(cols);
    return is_tall(cols) ? std::min(usual, command::TallQrPanel::kUsualWidth) : usual;
  }

  void factorise_panel(Range cols) override {
    const DeviceMatrix panel = rows_from(cols.begin, cols), aux = factors.aux.col_range(cols);
    if (!is_tall(cols))
      return stream_.run(command::Panel{Factorisation::qr, panel, aux, cols.begin});
    stream_.run(command::TallQrPanel{panel, aux, slice_sums_.col_range({0, panel.cols + 1})});
  }

  BlockUpdate prepare(Range source) override {
    return factors.reflectors().larft(stream_, source, /*is_adjoint=*/true);
  }

  void apply(const BlockUpdate& update, Range cols) override {
    larfb(stream_, update, /*is_adjoint=*/true, a_.col_range(cols));
  }

  // The workspace of the tall panels. It lies next to `factors.aux`, because a command's footprint
  // covers the two as one region.
  const DeviceMatrix slice_sums_ = stream_.allocate_dense(
      command::TallQrPanel::slices_for(a_.rows, stream_.blocking().units) + 1,
      is_tall({0, 0}) ? command::TallQrPanel::kUsualWidth + 1 : 0);
};

// Whether each tau in `aux` agrees with the 1 / conj(tau) stored next to it. The device applies the
// reflectors with the inverse, so the residual verifies only the inverse, but the caller gets tau.
bool has_matching_inverses(const MatrixView& aux) {
  for (Index col = 0; col < aux.cols; ++col) {
    const Scalar tau = element_at(aux, kTauRow, col),
                 inverse = element_at(aux, kInverseTauRow, col);
    const bool matches =
        tau == 0.0 ? std::isinf(inverse.real())
                   : size_of(std::conj(tau) * inverse - 1.0) < rounding_noise(aux.precision, 1);
    if (!matches) return false;
  }
  return true;
}

}  // namespace

DeviceReflectors DeviceQr::reflectors() const {
  return {qr.matrix, aux.row_range({kInverseTauRow, kInverseTauRow + 1})};
}

DeviceQr geqrf(Stream& stream, const MatrixView& a) {
  BlockedQr qr(stream, a);
  qr.emit(stream.blocking().strip);
  return qr.factors;
}

std::array<Work, 1> Geqrf::work() const {
  return {factorisation_work(Factorisation::qr, Family::geqrf, a, /*share=*/2)};
}

Geqrf::Results Geqrf::results_of(Stream& stream, const DeviceQr& factors) {
  const Probed& input = factors.qr;
  const Equation arrived = stream.arrived(input);
  const Sealed sealed = stream.seal(input.matrix);
  const DeviceMatrix& by_a = input.product.on_device;
  const DeviceMatrix by_r = stream.probe_product(factors.r(), input.probes);
  const DeviceMatrix reflected = factors.reflectors().reflected(stream, /*is_adjoint=*/true, by_a);
  return {
      .qr = sealed,
      .aux = stream.read(factors.aux),
      .diagonal = stream.read(input.matrix.diagonal()),
      .equations = {arrived, stream.equation(by_r, {reflected}, {Tolerance::Measure::normwise})}};
}

Verdict Geqrf::check(Stream& stream, Results& results) const {
  // The first equation needs only the upload, so the host judges it while the device still works.
  // That matters for a tall matrix, whose equations have many rows.
  const std::span equations(results.equations);
  if (const Verdict verdict = stream.judge(equations.first(1)); verdict != Verdict::right)
    return verdict;
  const Magnitudes pivots = magnitudes_of(results.diagonal.get());
  // In a matrix of low rank many terms of a sum are alike, so their rounding errors add up instead
  // of cancelling, and the residual needs a wider tolerance.
  const bool has_low_rank = pivots.smallest < 16 * static_cast<double>(a.rows) *
                                                  unit_roundoff(a.precision) * pivots.largest;
  results.equations.back().tolerance.errors_add_up = has_low_rank;
  if (const Verdict verdict = stream.judge(equations.subspan(1)); verdict != Verdict::right)
    return verdict;
  if (pivots.smallest < safe_minimum(a.precision)) return Verdict::unusual;
  return is_real(results.diagonal.get()) && has_matching_inverses(results.aux.get())
             ? Verdict::right
             : Verdict::wrong;
}

void Geqrf::write(Commit& commit, const Results& results) const {
  commit.store([&] {
    const MatrixView tau = tau_in(results.aux.get());
    fill_matrix(q.tau, [&](Index row, Index) { return element_at(tau, row, 0); });
  });
  commit.write(results.qr, a);
}

Index Geqrf::finish(const Progress& progress, const HostBlas& host) const {
  const Cut cut(a, progress.columns[0]);
  q.part(cut.finished)
      .ormqr(host.lapack, /*is_adjoint=*/true, /*is_conjugate=*/false, a.col_range(cut.behind),
             workspace);
  if (cut.unfinished().is_empty()) return 0;
  const Geqrf rest = rest_after(cut);
  const HostWorkspace room(workspace, 64 * (cut.behind.size() + 65));
  const MatrixView callers = q.transposed_if_lq(rest.a);
  return host.lapack.call(q.is_lq ? "gelqf" : "geqrf", callers.rows, callers.cols, callers,
                          rest.q.tau.data, room.view.data, room.view.rows);
}

Index Geqrf::by_halves(const Parts& parts) const {
  const Cut cut = Cut::in_half(a);
  run_part(parts, Geqrf{a.col_range(cut.finished), q.part(cut.finished), workspace});
  run_part(parts, Ormqr{q.part(cut.finished), /*is_adjoint=*/true, /*is_conjugate=*/false,
                        a.col_range(cut.behind), workspace});
  return run_part(parts, rest_after(cut));
}

}  // namespace offblas
