#include "routines/qr/gram_pivots.hpp"

#include "kernels/lapack/aux_layout.hpp"
#include "routines/cholesky/potrf.hpp"
#include "routines/elimination/row_swaps.hpp"
#include "routines/elimination/triangle_update.hpp"
#include "routines/lu/getrf.hpp"

namespace offblas {
namespace {

// The real parts of the first `count` elements of a column vector.
std::vector<double> real_parts_of(const MatrixView& vector, Index count) {
  std::vector<double> values(count);
  for (Index i = 0; i < count; ++i) values[i] = element_at(vector, i, 0).real();
  return values;
}

Problem gram_problem(const MatrixView& a, const MatrixView& gram) {
  const Structure mirrored = hermitian_structure(a.precision);
  return gemm_problem(1, a.adjoint(), a, 0, gram.as_triangle(mirrored, /*lower=*/true));
}

}  // namespace

std::array<Work, 2> GramPivots::work() const {
  const MatrixView gram = placeholder(a.precision, a.cols, a.cols);
  Work product = work_of(gram_problem(a, gram));
  product.bytes = a.stored_bytes();
  Work pivoting = factorisation_work(Factorisation::cholesky, Family::sytrf, gram, /*share=*/0.5);
  pivoting.bytes = 0;
  pivoting.panel_work = kLatrdColumn / 2 * static_cast<double>(steps());
  return {product, pivoting};
}

GramPivots::Results GramPivots::run(Stream& stream) const {
  const Probed input = stream.upload(a);
  const DeviceMatrix gram = stream.allocate(a.cols, a.cols);
  stream.gemm(1, input.matrix.adjoint(), input.matrix, 0, gram);
  const Equation is_gram =
      stream.equation(stream.probe_product(input.matrix.adjoint(), input.product.on_device),
                      {stream.probe_product(gram, input.probes)}, {.order = a.rows});
  const Future squares = stream.read(gram.diagonal());
  const SymmetricPivots found =
      eliminate_symmetrically(stream, gram, steps(), /*is_hermitian=*/true,
                              [&](const auto& panel) { stream.run(command::PstrfPanel{panel}); });
  return {.pivots = stream.read(found.pivots.col_range({0, steps()})),
          .values = stream.read(found.notes.col_range({0, steps()}).transposed()),
          .squares = squares,
          .equations = {stream.arrived(input), is_gram}};
}

Verdict GramPivots::check(Stream& stream, Results& results) const {
  if (const Verdict verdict = stream.judge(results.equations); verdict != Verdict::right)
    return verdict;
  for (Index step = 0; step < steps(); ++step) {
    if (const Index col = pivot_in(results.pivots.get(), step); col < step || col >= a.cols)
      return Verdict::wrong;
  }
  return Verdict::right;
}

void GramPivots::write(Commit& commit, const Results& results) const {
  commit.store([&] {
    const auto pivot = [&](Index step) { return pivot_in(results.pivots.get(), step); };
    propose(sources_of_rows(a.cols, steps(), pivot), real_parts_of(results.values.get(), steps()),
            real_parts_of(results.squares.get(), a.cols));
  });
}

Index GramPivots::finish(const Progress& progress, const HostBlas& host) const try {
  if (progress.is_complete) return 0;
  swaps->clear();
  // Squares that overflow must not raise a floating-point flag in the program.
  const Magnitudes elements = magnitudes_of(a);
  if (!elements.is_finite() ||
      elements.largest > 1 / std::sqrt(safe_minimum(a.precision) * static_cast<double>(a.rows)))
    return 0;
  const ScratchMatrix gram(a.precision, a.cols, a.cols), workspace(a.precision, 2 * a.cols, 1);
  host.run(gram_problem(a, gram));
  const std::vector<double> squares = real_parts_of(gram.diagonal(), a.cols);
  std::vector<Index> storage(a.cols), sources(a.cols);
  Index rank = 0;
  const Scalar no_tolerance = 0;
  host.lapack.call("fortran_pstrf", 'L', a.cols, MatrixView(gram), storage.data(), &rank,
                   no_tolerance, workspace.data);
  const Pivots order{storage.data(), host.lapack.wide_integers};
  for (Index i = 0; i < a.cols; ++i) sources[i] = order[i];
  std::vector<double> values = real_parts_of(gram.diagonal(), std::min(rank, steps()));
  for (double& root : values) root *= root;
  if (rank > 0) propose(sources, values, squares);
  return 0;
} catch (const std::bad_alloc&) {
  return 0;  // The proposal stays empty.
}

// The error in a column's remaining square is a few roundings of its original square. LAPACK tracks
// the same squares, and trusts them down to sqrt(u) times the original, where u is the unit
// roundoff. The further factor allows for the errors that the elimination magnifies.
void GramPivots::propose(std::span<const Index> sources, std::span<const double> values,
                         std::span<const double> squares) const {
  const double trusted_fraction = 16 * std::sqrt(unit_roundoff(a.precision));
  // largest[i] is the largest original square among the columns that remain at step i.
  std::vector<double> largest(a.cols + 1);
  for (Index i = a.cols - 1; i >= 0; --i)
    largest[i] = std::max(largest[i + 1], squares[sources[i]]);
  std::size_t trusted = 0;
  while (trusted < values.size() &&
         values[trusted] > std::max(trusted_fraction * largest[trusted], safe_minimum(a.precision)))
    ++trusted;
  *swaps = swaps_for(sources);
  swaps->resize(trusted);
}

}  // namespace offblas
