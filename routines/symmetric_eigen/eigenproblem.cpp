#include "routines/symmetric_eigen/eigenproblem.hpp"

#include "routines/condensed/bisection.hpp"
#include "routines/condensed/diagonalise.hpp"
#include "routines/condensed/few_eigenpairs.hpp"

namespace offblas {
namespace {

// The host's cost for one eigenvector of a matrix of order n, in units of n * n flops at gemm
// speed. The QR iteration's is far higher because its Givens rotations run on one core, limited by
// the speed of the cache.
double host_flops_per_vector(const HostDriver& driver) {
  return driver.method == HostDriver::Method::qr_iteration ? 30 : 10.0 / 3;
}

// Chooses how far bisection refines the eigenvalues, or returns nullopt for no bisection. Reducing
// a dense matrix to tridiagonal form already leaves errors of one rounding of its smallest scale,
// so bisection goes beyond that only if `abstol` asks for more. If the matrix is also evenly scaled
// ("ordinary"), divide and conquer has added no larger errors, and nothing needs refining.
std::optional<Refinement> refinement_for(const Uniformity& uniformity, double factor,
                                         double abstol) {
  if (!uniformity.is_well_connected) return Refinement{.is_to_last_digit = true};
  const double reduction_error = unit_roundoff(uniformity.precision) * uniformity.smallest_scale();
  if (abstol > 0 && factor * abstol < reduction_error)
    return Refinement{.is_to_last_digit = true, .tolerance = factor * abstol};
  if (uniformity.is_ordinary()) return std::nullopt;
  return Refinement{.tolerance = reduction_error};
}

// Turns the wanted eigenvectors Z of the tridiagonal matrix into V = Q * Z. They come from `few` if
// that has any. A few vectors give the final equations so few rows that one wrong element could
// pass them, so each step here has a check of its own.
void transform_subset(Stream& stream, const DeviceTridiagonal& q, const FewEigenpairs& few,
                      DeviceEigenpairs& pairs) {
  const DeviceMatrix vectors = pairs.wanted_of(pairs.vectors);
  const bool is_from_host = !few.values.empty();
  if (is_from_host) few.upload(stream, vectors);
  pairs.probes_of_wanted = stream.fresh_probes(vectors.cols);
  const DeviceMatrix before = stream.probe_product(vectors, pairs.probes_of_wanted);
  if (is_from_host) {
    const Future arrived = stream.read(vectors);
    stream.on_host([&] { few.expect_intact(arrived.get()); });
  }
  q.ormtr(stream, /*is_adjoint=*/false, vectors);
  pairs.checked_product = stream.probe_product(vectors, pairs.probes_of_wanted);
  q.ormtr(stream, /*is_adjoint=*/false, before.col_range({0, command::kProbeVectors}));
  pairs.equations.push_back(stream.equation(
      *pairs.checked_product, {before},
      {.measure = Tolerance::Measure::normwise, .errors_add_up = pairs.nearly_splits}));
}

}  // namespace

DeviceEigenpairs DeviceEigenpairs::of(Stream& stream, double factor, const DeviceMatrix& a,
                                      const DeviceMatrix& probes, const DeviceMatrix& product,
                                      const DeviceMatrix& room, const Job& job) {
  DeviceEigenpairs pairs{.factor = factor,
                         .wanted = job.wanted,
                         .vectors = a.as_general(),
                         .probes = probes,
                         .probes_of_wanted = probes,
                         .fallback_verdict = Verdict::delicate};
  const Uniformity uniformity = Uniformity::of(stream, factor, a, product);
  if (job.has_vectors && uniformity.needs_method_of(job.driver)) return pairs;

  pairs.product = stream.scaled(factor, product);
  DeviceTridiagonal q = sytrd(stream, factor, a, room, uniformity);
  const Condensed t = Condensed::fetch(stream, Condensed::Form::tridiagonal, q.diagonals, a.rows);
  if (uniformity.has_underflowed(t.column_lengths()) ||
      (job.has_vectors && uniformity.needs_qr_iteration_for(t)))
    return pairs;
  // From here on, the call goes to the host only if divide and conquer fails to converge.
  pairs.fallback_verdict = Verdict::unusual;
  // A complete orthonormal set of eigenvectors proves that no eigenvalue has been missed. Without
  // one, the check must show that the host's tridiagonal matrix has the eigenvalues of the input.
  std::optional<Equation> reduction;
  if (!job.has_vectors) reduction = q.equation(stream, t, probes, pairs.product);
  const auto divide_and_conquer = [&] {
    pairs.values = diagonalise(stream, t, std::span(&pairs.vectors, job.has_vectors ? 1 : 0),
                               uniformity, job.driver);
    if (!job.has_vectors || pairs.values.empty()) return;
    pairs.equations.push_back(stream.orthonormal(pairs.vectors, stream.fresh_probes(a.rows),
                                                 {Tolerance::Measure::merged_orthogonality}));
  };
  FewEigenpairs few;
  if (are_few_eigenpairs(job.wanted.size(), a.rows)) {
    few = FewEigenpairs::of(stream, t, job.wanted, job.has_vectors);
    pairs.values = few.values;
    stream.run_if(few.values.empty(), divide_and_conquer);
  } else {
    divide_and_conquer();
  }
  if (pairs.values.empty()) return pairs;
  pairs.nearly_splits = t.nearly_splits();
  if (job.has_vectors) q.reflectors.shorten_sums_if_degenerate(t.magnitudes());
  if (job.has_vectors && job.wanted.size() < a.rows) {
    transform_subset(stream, q, few, pairs);
    // The reduction is checked after the transformation, so that its equation also shows that the
    // reflectors were still right when they were applied.
    reduction = q.equation(stream, t, probes, pairs.product);
  } else if (job.has_vectors) {
    q.ormtr(stream, /*is_adjoint=*/false, pairs.vectors);
  }
  if (reduction) {
    reduction->tolerance.norm = pairs.norm();
    pairs.equations.push_back(*reduction);
  }
  // The host refines the eigenvalues by bisection while the device applies the reflectors to the
  // eigenvectors.
  if (const auto refinement = refinement_for(uniformity, factor, job.abstol);
      refinement && few.values.empty())
    refine_values(stream, t, *refinement, pairs.values);
  return pairs;
}

// For the eigenvectors V and the random probe vectors x, the equations are V' (A x) = diag(values)
// (V' x) and V' (V x) = x, with ' for the adjoint. Each has one row for each eigenvector, so an
// error in a single vector stands out in its own row.
void DeviceEigenpairs::probe_vectors(Stream& stream) {
  const DeviceMatrix v = wanted_of(vectors);
  const DeviceMatrix coordinates = stream.probe_product(v.adjoint(), probes),
                     image = stream.probe_product(v.adjoint(), product);
  const Equation orthogonality = stream.orthonormal(v, probes_of_wanted,
                                                    {.measure = Tolerance::Measure::orthogonality,
                                                     .order = v.rows,
                                                     .errors_add_up = nearly_splits});
  const Condensed diagonal =
      Condensed::of_diagonal({values.begin() + wanted.begin, values.begin() + wanted.end});
  equations.push_back(stream.equation(
      diagonal.times(stream, coordinates), {image},
      {.measure = Tolerance::Measure::unitary_residual, .norm = norm(), .order = v.rows}));
  equations.push_back(orthogonality);
  if (checked_product)
    equations.push_back(
        stream.equation(stream.probe_product(v, probes_of_wanted), {*checked_product}));
}

std::array<Work, 2> Eigenproblem::work() const {
  const Index n = a.rows, vectors = z ? selection.indices.size() : 0;
  const auto order = static_cast<double>(n);
  const double square = (is_complex(a.precision) ? 4 : 1) * order * order;
  return {sytrd_work(a),
          Work{.precision = a.precision,
               .family = Family::stedc,
               .m = n,
               .n = vectors,
               .k = n,
               .flops = host_flops_per_vector(driver) * square * static_cast<double>(vectors),
               .bytes = static_cast<double>(n * vectors * element_bytes(a.precision)),
               .has_host_panels = true}};
}

Range Eigenproblem::select(Stream& stream, const DeviceEigenpairs& pairs) const {
  // A selection by value compares the bounds with the eigenvalues as the caller will see them:
  // unscaled, and rounded to the caller's precision.
  const auto count_up_to = [&](double bound) {
    return std::ranges::count_if(pairs.values, [&](double value) {
      const double given = value / pairs.factor;
      return (is_double(a.precision) ? given : static_cast<float>(given)) <= bound;
    });
  };
  return stream.decide_on_host(selection.indices, [&] {
    return selection.indices.within({count_up_to(selection.lower), count_up_to(selection.upper)});
  });
}

Sealed Eigenproblem::seal_selected(Stream& stream, const DeviceMatrix& vectors,
                                   Range selected) const {
  // A selection by value may start at any column, which may not be aligned for a direct download.
  // The dry run cannot know that column, so it reserves a staging buffer in any case.
  const Index columns = std::min(a.rows, stream.blocking().transfer_columns(a.as_general()));
  stream.plan_transfer_of(a.rows * columns * element_bytes(a.precision));
  return selected.is_empty() ? Sealed{} : stream.seal(vectors.col_range(selected));
}

Eigenproblem::Results Eigenproblem::run(Stream& stream) const {
  const Index n = a.rows;
  const Probed input = stream.upload(a);
  const DeviceMatrix product = stream.probe_product(input.matrix, input.probes);
  Results results{stream.equation(product, input.product)};
  const std::optional<double> factor = stream.unit_scale_of_inputs();
  if (!factor) return results;
  DeviceEigenpairs& pairs = results.pairs = DeviceEigenpairs::of(
      stream, *factor, input.matrix, input.probes, product, stream.allocate(n, n), job());
  if (pairs.values.empty()) return results;

  results.selected = select(stream, pairs);
  if (!z) return results;
  results.vectors = seal_selected(stream, pairs.vectors, results.selected);
  // The host copies the input matrix now, while the device is still busy with the eigenvectors.
  if (z->data == a.data) results.matrix = Backup::of(a, stream);
  pairs.probe_vectors(stream);
  return results;
}

Verdict Eigenproblem::check(Stream& stream, Results& results) const {
  const DeviceEigenpairs& pairs = results.pairs;
  if (pairs.values.empty()) return pairs.fallback_verdict;
  if (is_wrongly_scaled(a.precision, pairs.norm())) return Verdict::unusual;
  const Verdict verdict = stream.judge({&results.upload, 1});
  return verdict != Verdict::right ? verdict : stream.judge(pairs.equations);
}

void Eigenproblem::write(Commit& commit, const Results& results) const {
  const Index found = results.selected.size();
  commit.store([&] {
    store_reals(std::span(results.pairs.values).subspan(results.selected.begin, found),
                results.pairs.factor, a.precision, w);
    if (count.data != nullptr) count.set(0, found);
    for (Index i = 0; supports.data != nullptr && i < 2 * found; ++i)
      supports.set(i, i % 2 == 0 ? 1 : a.rows);
    for (Index i = 0; failures.data != nullptr && i < found; ++i) failures.set(i, 0);
  });
  if (z && found > 0)
    commit.write_atomically(results.vectors, z->col_range({0, found}), results.matrix);
}

SpectralResult Eigenproblem::result() const {
  const Index found = count.data != nullptr ? count[0] : a.rows;
  return {.values = w, .count = found, .vectors = {z->col_range({0, found})}};
}

}  // namespace offblas
