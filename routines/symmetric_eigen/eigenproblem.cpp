#include "routines/symmetric_eigen/eigenproblem.hpp"

#include "routines/condensed/bisection.hpp"
#include "routines/condensed/diagonalise.hpp"

namespace offblas {
namespace {

// What the host's method spends on a vector, in multiples of the order squared. The rotations of
// the QR iteration run on one core, at the speed of its cache.
double host_flops_per_vector(const HostDriver& driver) {
  return driver.method == HostDriver::Method::qr_iteration ? 30 : 10.0 / 3;
}

// The reduction of a dense matrix has already left errors of a rounding of its smallest scale, so
// bisection goes further only if `abstol` asks for that. If the matrix is also ordinary, divide and
// conquer has added no larger errors, and bisection has nothing to do.
std::optional<Refinement> refinement_for(const Uniformity& uniformity, double factor,
                                         double abstol) {
  if (!uniformity.is_well_connected) return Refinement{.is_to_last_digit = true};
  const double of_reduction = unit_roundoff(uniformity.precision) * uniformity.smallest_scale();
  if (abstol > 0 && factor * abstol < of_reduction)
    return Refinement{.is_to_last_digit = true, .tolerance = factor * abstol};
  if (uniformity.is_ordinary()) return std::nullopt;
  return Refinement{.tolerance = of_reduction};
}

}  // namespace

DeviceEigenpairs DeviceEigenpairs::of(Stream& stream, double factor, const DeviceMatrix& a,
                                      const DeviceMatrix& probes, const DeviceMatrix& product,
                                      const DeviceMatrix& room, const Job& job) {
  DeviceEigenpairs pairs{.factor = factor,
                         .vectors = a.as_triangle(Structure::general, false),
                         .probes = probes,
                         .without_values = Verdict::delicate};
  const Uniformity uniformity = Uniformity::of(stream, factor, a, product);
  if (job.has_vectors && uniformity.needs_method_of(job.driver)) return pairs;

  pairs.product = stream.scaled(factor, product);
  DeviceTridiagonal q = sytrd(stream, factor, a, room, uniformity);
  const Condensed t = Condensed::fetch(stream, Condensed::Form::tridiagonal, q.lines, a.rows);
  if (uniformity.has_underflowed(t) || (job.has_vectors && uniformity.needs_qr_iteration_for(t)))
    return pairs;
  pairs.without_values = Verdict::unusual;  // From here on, only if the values fail to converge.
  if (!job.has_vectors) pairs.equations.push_back(q.equation(stream, t, probes, pairs.product));
  pairs.values = diagonalise(stream, t, std::span(&pairs.vectors, job.has_vectors ? 1 : 0),
                             uniformity, job.driver);
  if (pairs.values.empty()) return pairs;
  pairs.nearly_splits = t.nearly_splits();
  if (!job.has_vectors) pairs.equations.back().tolerance.norm = pairs.norm();
  if (job.has_vectors) {
    pairs.equations.push_back(stream.orthonormal(pairs.vectors, stream.fresh_probes(a.rows),
                                                 {Tolerance::Measure::merged_orthogonality}));
    q.reflectors.suit_sums_to(t.magnitudes());
    q.ormtr(stream, /*is_adjoint=*/false, pairs.vectors);
  }
  // Meanwhile the device transforms the vectors back.
  if (const auto refinement = refinement_for(uniformity, factor, job.abstol))
    refine_values(stream, t, *refinement, pairs.values);
  return pairs;
}

// Both equations have a row for each vector, in which an error of that vector stands out.
void DeviceEigenpairs::probe_vectors(Stream& stream) {
  const DeviceMatrix coordinates = stream.probe_product(vectors.adjoint(), probes),
                     image = stream.probe_product(vectors.adjoint(), product);
  const Equation orthogonality = stream.orthonormal(
      vectors, probes,
      {.measure = Tolerance::Measure::orthogonality, .errors_add_up = nearly_splits});
  equations.push_back(
      stream.equation(Condensed::of_diagonal(values).times(stream, coordinates), {image},
                      {.measure = Tolerance::Measure::unitary_residual, .norm = norm()}));
  equations.push_back(orthogonality);
}

std::array<Work, 2> Eigenproblem::work() const {
  const Index n = a.rows, vectors = z ? selection.indices.size() : 0;
  const auto order = static_cast<double>(n);
  const double square = (is_complex(a.precision) ? 4 : 1) * order * order;
  return {sytrd_work(a), Work{a.precision, Family::gemm, n, vectors, n,
                              host_flops_per_vector(driver) * square * static_cast<double>(vectors),
                              static_cast<double>(n * vectors * element_bytes(a.precision))}};
}

// All vectors are made, since only all together can show that none is missing.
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

  // The selection goes by the values as the caller will see them.
  const auto count_up_to = [&](double bound) {
    return std::ranges::count_if(pairs.values, [&](double value) {
      const double given = value / *factor;
      return (is_double(a.precision) ? given : static_cast<float>(given)) <= bound;
    });
  };
  results.selected = stream.decide_on_host(selection.indices, [&] {
    return selection.indices.within({count_up_to(selection.lower), count_up_to(selection.upper)});
  });
  if (!z) return results;

  // A range by value may begin at a column that cannot come down without staging.
  stream.plan_transfer_of(n * std::min(n, stream.blocking().transfer_columns(*z)) *
                          element_bytes(a.precision));
  if (!results.selected.is_empty())
    results.vectors = stream.seal(pairs.vectors.col_range(results.selected));
  if (z->data == a.data) results.matrix = Backup::of(a, stream);  // While the device is at work.
  pairs.probe_vectors(stream);
  return results;
}

Verdict Eigenproblem::check(Stream& stream, Results& results) const {
  const DeviceEigenpairs& pairs = results.pairs;
  if (pairs.values.empty()) return pairs.without_values;
  if (has_false_scale(a.precision, pairs.norm())) return Verdict::unusual;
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
