#include "routines/svd.hpp"

#include "offload/verify/rounding.hpp"
#include "routines/condensed/diagonalise.hpp"
#include "routines/geqrf.hpp"

namespace offblas {
namespace {

// Reflectors that were made from columns that underflow are not orthogonal. And if most columns are
// nothing but the rounding errors of rounding errors, as in a constant matrix, the terms of the
// QR's long sums were all alike, and their errors have added up.
bool is_degenerate(Stream& stream, const DeviceQr& factors) {
  if (stream.is_dry()) return false;
  const MatrixView pivots = stream.verifier().fetch(factors.r().diagonal());
  stream.verifier().wait();
  const Magnitudes all = magnitudes_of(pivots);
  const double negligible = std::pow(unit_roundoff(pivots.precision), 2) * all.largest;
  Index count = 0;
  for (Index i = 0; i < pivots.rows; ++i)
    count += magnitudes_of(pivots.row_range({i, i + 1})).largest < negligible ? 1 : 0;
  return all.smallest < safe_minimum(pivots.precision) ||
         (all.smallest < negligible && 2 * count > pivots.rows);
}

}  // namespace

std::array<Work, 3> DeviceSvd::Job::work(const MatrixView& a, double flops_per_vector) const {
  const Index m = a.rows, n = a.cols;
  Work reduction = gebrd_work(a.precision, has_qr_first ? n : m, n);
  reduction.m = m;
  Work qr = factorisation_work(Factorisation::qr, Family::geqrf, a, 2);
  if (!has_qr_first) qr.flops = qr.bytes = qr.panel_work = 0;
  const auto rows = static_cast<double>(is_compact ? n : m), order = static_cast<double>(n);
  const auto columns = static_cast<double>(u_columns);
  const double flops = u_columns == 0 ? 0
                                      : (2 * flops_per_vector + 2) * order * order * order +
                                            (4 * rows - 2 * order) * order * columns;
  return {reduction, qr,
          Work{a.precision, Family::gemm, is_compact ? n : m, u_columns, n,
               (is_complex(a.precision) ? 4 : 1) * flops,
               static_cast<double>(element_bytes(a.precision)) * (rows + order) * columns}};
}

DeviceSvd DeviceSvd::of(Stream& stream, const MatrixView& a, const Job& job) {
  const Index n = a.cols;
  const auto factors = job.has_qr_first ? std::optional(geqrf(stream, a)) : std::nullopt;
  const Probed input = factors ? factors->qr : stream.upload(a);
  DeviceSvd svd{job, input, stream.equation(input.product.on_device, input.product)};
  const std::optional<double> factor = stream.unit_scale_of_inputs();
  if (!factor || (factors && is_degenerate(stream, *factors))) return svd;
  svd.factor = *factor;
  if (factors) svd.qr = factors->reflectors();

  const DeviceMatrix reduced = factors ? stream.allocate(n, n) : input.matrix;
  stream.copy_scaled(svd.factor, factors ? factors->r() : reduced, reduced);
  DeviceBidiagonal b = gebrd(stream, reduced);
  const Condensed condensed =
      Condensed::fetch(stream, Condensed::Form::bidiagonal, b.lines, a.rows);
  if (job.u_columns == 0) {
    DeviceMatrix product = b.times(stream, condensed, input.probes);
    if (svd.qr) product = svd.qr->reflected(stream, /*is_adjoint=*/false, product);
    svd.residual = stream.equation(product, {stream.scaled(svd.factor, input.product.on_device)});
    svd.values = diagonalise(stream, condensed, {});
    return svd;
  }

  svd.u = stream.allocate(job.is_compact ? reduced.rows : a.rows, job.u_columns);
  svd.w = stream.allocate(n, n);
  if (svd.u.rows > n) stream.laset(svd.u, /*is_unit=*/true);
  const Block square{{0, n}, {0, n}};
  const std::array vectors{svd.w, svd.u.block(square)};
  svd.values = diagonalise(stream, condensed, vectors);
  if (svd.values.empty()) return svd;
  const DeviceMatrix probes = stream.fresh_probes(n);
  for (const DeviceMatrix& each : vectors) svd.merged.push_back(stream.orthonormal(each, probes));
  svd.nearly_splits = condensed.nearly_splits(a.precision);
  for (DeviceReflectors* each : {&b.q, &b.r}) each->suit_sums_to(condensed.magnitudes());
  b.r.ormqr(stream, /*is_adjoint=*/false, svd.w.row_range({1, n}));
  b.q.ormqr(stream, /*is_adjoint=*/false, svd.qr ? svd.u.block(square) : svd.u);
  if (svd.qr && !job.is_compact) svd.qr->ormqr(stream, /*is_adjoint=*/false, svd.u);
  svd.spare = reduced.block(square);
  return svd;
}

void DeviceSvd::probe_vectors(Stream& stream) {
  const DeviceMatrix coordinates = stream.gemv(w.transposed(), input.probes);
  orthogonality = {stream.orthonormal(w, input.probes),
                   stream.orthonormal(u, stream.fresh_probes(u.cols))};
  DeviceMatrix product = stream.gemv(u.col_range({0, w.cols}),
                                     Condensed::of_diagonal(values).times(stream, coordinates));
  if (qr && job.is_compact) product = qr->reflected(stream, /*is_adjoint=*/false, product);
  residual = stream.equation(product, {stream.scaled(factor, input.product.on_device)});
}

Verdict DeviceSvd::judge(Verifier& verifier) const {
  if (values.empty()) return Verdict::unusual;
  const Index rows = input.matrix.rows;
  Verdict verdict = first_failure(
      {verifier.judge(upload), verifier.judge_scaled(residual, values.front(), rows)});
  for (const Equation& each : merged)
    verdict = first_failure({verdict, verifier.judge_merged_vectors(each)});
  for (const Equation& each : orthogonality)
    verdict = first_failure({verdict, verifier.judge_orthogonality(each, rows, nearly_splits)});
  return verdict;
}

DeviceSvd::Job Svd::job() const {
  const auto crossover = static_cast<Index>(qr_first_from * static_cast<double>(a.cols));
  return {u ? u->cols : w ? a.cols : 0, a.rows >= crossover, /*is_compact=*/!u};
}

Svd::Results Svd::run(Stream& stream) const {
  Results results{DeviceSvd::of(stream, a, job())};
  DeviceSvd& svd = results.svd;
  if (svd.values.empty() || (!u && !w)) return results;
  if (u) results.vectors.push_back(SealedFor::place(stream, svd.u, *u));
  if (w) results.vectors.push_back(SealedFor::place(stream, svd.w, *w));
  svd.probe_vectors(stream);
  return results;
}

void Svd::write(Commit& commit, const Results& results) const {
  if (!commit.is_dry()) store_reals(results.svd.values, results.svd.factor, a.precision, s);
  for (const auto& [from, to] : results.vectors)
    to.data == a.data ? commit.overwrite_atomically(from, to)
                      : commit.write_atomically(from, to, nullptr);
}

}  // namespace offblas
