#include "routines/svd/svd.hpp"

#include "routines/condensed/bisection.hpp"
#include "routines/condensed/diagonalise.hpp"
#include "routines/condensed/host_signs.hpp"
#include "routines/qr/geqrf.hpp"

namespace offblas {
namespace {

// Whether the initial QR factorisation is too inaccurate to use, judging by `pivots`, the diagonal
// of R. Reflectors built from columns that underflow are not orthogonal. And if most columns have
// shrunk to rounding errors of rounding errors, as in a constant matrix, the terms of the QR's long
// sums were all alike, so their errors have added up instead of cancelling.
bool is_degenerate(const MatrixView& pivots) {
  const Magnitudes all = magnitudes_of(pivots);
  const double negligible = std::pow(unit_roundoff(pivots.precision), 2) * all.largest;
  Index count = 0;
  for (Index i = 0; i < pivots.rows; ++i)
    count += magnitudes_of(pivots.row_range({i, i + 1})).largest < negligible ? 1 : 0;
  return all.smallest < safe_minimum(pivots.precision) ||
         (all.smallest < negligible && 2 * count > pivots.rows);
}

// Computes the SVD of the bidiagonal matrix in the orientation that the host's gesdd would use, so
// that the vectors get the host's signs. gesdd works on the transpose of `matrix` when it reduces a
// wide matrix directly, without an LQ factorisation first.
std::vector<double> diagonalise_as_host(Stream& stream, const Condensed& matrix,
                                        const DeviceMatrix& left, const DeviceMatrix& right,
                                        const Uniformity& uniformity, const DeviceSvd::Job& job) {
  if (!job.is_wide || job.has_qr_first || !job.driver.must_match_signs())
    return diagonalise(stream, matrix, std::array{right, left}, uniformity, job.driver);
  const RotatedTranspose transpose(*job.driver.lapack, matrix);
  std::vector<double> values =
      diagonalise(stream, transpose.upper(), std::array{left, right}, uniformity, job.driver);
  if (!values.empty()) transpose.rotate_back(stream, right);
  return values;
}

}  // namespace

std::array<Work, 3> DeviceSvd::Job::work(const MatrixView& a, double flops_per_vector) const {
  const Index m = a.rows, n = a.cols;
  Work reduction = gebrd_work(a.precision, has_qr_first ? n : m, n);
  reduction.m = m;
  Work qr = factorisation_work(Factorisation::qr, Family::geqrf, a, /*share=*/2);
  if (!has_qr_first) qr.flops = qr.bytes = qr.panel_work = 0;
  const auto rows = static_cast<double>(is_compact ? n : m), order = static_cast<double>(n);
  const auto columns = static_cast<double>(u_columns);
  const double flops = u_columns == 0 ? 0
                                      : (2 * flops_per_vector + 2) * order * order * order +
                                            (4 * rows - 2 * order) * order * columns;
  return {reduction, qr,
          Work{.precision = a.precision,
               .family = Family::stedc,
               .m = is_compact ? n : m,
               .n = u_columns,
               .k = n,
               .flops = (is_complex(a.precision) ? 4 : 1) * flops,
               .bytes = static_cast<double>(element_bytes(a.precision)) * (rows + order) * columns,
               .has_host_panels = true}};
}

DeviceSvd DeviceSvd::of(Stream& stream, const MatrixView& a, const Job& job) {
  const Index n = a.cols;
  const auto factors = job.has_qr_first ? std::make_unique<DeviceQr>(geqrf(stream, a)) : nullptr;
  const Probed input = factors ? factors->qr : stream.upload(a);
  DeviceSvd svd{job, input, {stream.arrived(input)}};
  const std::optional<double> factor = stream.unit_scale_of_inputs();
  const bool has_degenerate_qr = factors && stream.decide_on_host(/*planned=*/false, [&] {
    return is_degenerate(stream.read(factors->r().diagonal()).get());
  });
  if (!factor || has_degenerate_qr) return svd;
  svd.factor = *factor;
  if (factors) svd.qr = factors->reflectors();

  svd.fallback_verdict = Verdict::delicate;
  const bool has_vectors = job.u_columns > 0;
  const DeviceMatrix& by_a = input.product.on_device;
  const DeviceMatrix source = factors ? factors->r() : input.matrix;
  const DeviceMatrix by_source = factors ? stream.probe_product(source, input.probes) : by_a;
  Uniformity uniformity = Uniformity::of(stream, svd.factor, source, by_source);
  if (factors)
    stream.on_host([&] { uniformity.discount_rows_by(svd.equations.front().left.get()); });
  if (has_vectors && uniformity.needs_method_of(job.driver)) return svd;

  // For a very wide matrix LAPACK computes an LQ factorisation and reduces L, which is the
  // transpose of the R here. The device reduces the same triangle, so that the vectors get the same
  // signs.
  const bool reduces_l = factors && job.is_wide;
  const DeviceMatrix reduced = factors ? stream.allocate(n, n) : input.matrix;
  stream.copy_scaled(svd.factor, reduces_l ? source.transposed() : source, reduced);
  DeviceBidiagonal b = gebrd(stream, reduced, uniformity);
  const Condensed condensed =
      Condensed::fetch(stream, Condensed::Form::bidiagonal, b.diagonals, a.rows);
  if (uniformity.has_underflowed(condensed.column_lengths()) ||
      (has_vectors && uniformity.needs_qr_iteration_for(condensed)))
    return svd;
  // From here on, the call goes to the host only if divide and conquer fails to converge.
  svd.fallback_verdict = Verdict::unusual;
  const Refinement refinement{.is_to_last_digit = !uniformity.is_well_connected};
  if (!has_vectors) {
    DeviceMatrix product = reduces_l ? b.transposed_times(stream, condensed, input.probes)
                                     : b.times(stream, condensed, input.probes);
    if (svd.qr) product = svd.qr->reflected(stream, /*is_adjoint=*/false, product);
    svd.equations.push_back(stream.equation(product, {stream.scaled(svd.factor, by_a)}));
    svd.values = diagonalise(stream, condensed, {}, uniformity, job.driver);
    if (svd.values.empty()) return svd;
    refine_values(stream, condensed, refinement, svd.values);
    svd.equations.back().tolerance = svd.residual_tolerance();
    return svd;
  }

  svd.u = stream.allocate(job.is_compact ? reduced.rows : a.rows, job.u_columns);
  svd.w = stream.allocate(n, n);
  if (svd.u.rows > n) stream.laset(svd.u, /*is_unit=*/true);
  const Block square{{0, n}, {0, n}};
  // `left` and `right` receive the singular vectors of `reduced`. If that is the transpose of R,
  // its left vectors belong in W and its right vectors in U.
  const DeviceMatrix left = reduces_l ? svd.w : svd.u.block(square),
                     right = reduces_l ? svd.u.block(square) : svd.w;
  svd.values = diagonalise_as_host(stream, condensed, left, right, uniformity, job);
  if (svd.values.empty()) return svd;
  const DeviceMatrix probes = stream.fresh_probes(n);
  for (const DeviceMatrix& each : {left, right})
    svd.equations.push_back(
        stream.orthonormal(each, probes, {Tolerance::Measure::merged_orthogonality}));
  svd.nearly_splits = condensed.nearly_splits();
  for (DeviceReflectors* each : {&b.q, &b.r})
    each->shorten_sums_if_degenerate(condensed.magnitudes());
  b.r.ormqr(stream, /*is_adjoint=*/false, right.row_range({1, n}));
  b.q.ormqr(stream, /*is_adjoint=*/false, svd.qr ? left : svd.u);
  if (svd.qr && !job.is_compact) svd.qr->ormqr(stream, /*is_adjoint=*/false, svd.u);
  svd.scratch = reduced.block(square);
  // The host refines the singular values by bisection while the device applies the reflectors to
  // the vectors.
  refine_values(stream, condensed, refinement, svd.values);
  return svd;
}

void DeviceSvd::probe_vectors(Stream& stream) {
  const DeviceMatrix coordinates = stream.probe_product(w.transposed(), input.probes);
  const Tolerance orthogonality{.measure = Tolerance::Measure::orthogonality,
                                .order = input.matrix.rows,
                                .errors_add_up = nearly_splits};
  equations.push_back(stream.orthonormal(w, input.probes, orthogonality));
  equations.push_back(stream.orthonormal(u, stream.fresh_probes(u.cols), orthogonality));
  DeviceMatrix product = stream.probe_product(
      u.col_range({0, w.cols}), Condensed::of_diagonal(values).times(stream, coordinates));
  if (qr && job.is_compact) product = qr->reflected(stream, /*is_adjoint=*/false, product);
  equations.push_back(stream.equation(product, {stream.scaled(factor, input.product.on_device)},
                                      residual_tolerance()));
}

DeviceSvd::Job Svd::job() const {
  const auto crossover = static_cast<Index>(qr_first_ratio * static_cast<double>(a.cols));
  const Index u_columns = u ? u->cols : w ? a.cols : 0;
  return {.u_columns = u_columns,
          .has_qr_first = a.rows >= crossover,
          .is_compact = !u,
          .is_wide = is_wide,
          .driver = driver};
}

Svd::Results Svd::run(Stream& stream) const {
  Results results{DeviceSvd::of(stream, a, job())};
  DeviceSvd& svd = results.svd;
  if (svd.values.empty() || !has_vectors()) return results;
  if (u) results.vectors.push_back(SealedOutput::place(stream, svd.u, *u));
  if (w) results.vectors.push_back(SealedOutput::place(stream, svd.w, *w));
  svd.probe_vectors(stream);
  return results;
}

void Svd::write(Commit& commit, const Results& results) const {
  commit.store([&] { store_reals(results.svd.values, results.svd.factor, a.precision, s); });
  for (const auto& [from, to] : results.vectors)
    to.data == a.data ? commit.overwrite_atomically(from, to)
                      : commit.write_atomically(from, to, /*overwritten=*/nullptr);
}

SpectralResult Svd::result() const {
  SpectralResult result{.values = s, .count = a.cols, .vectors = {}};
  for (const std::optional<MatrixView>& side : {w, u}) {
    if (side) result.vectors.push_back(side->col_range({0, a.cols}));
  }
  return result;
}

}  // namespace offblas
