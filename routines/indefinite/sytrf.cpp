#include "routines/indefinite/sytrf.hpp"

#include "host/workspace.hpp"
#include "kernels/lapack/aux_layout.hpp"
#include "routines/elimination/blocked_factorisation.hpp"
#include "routines/elimination/triangle_update.hpp"

namespace offblas {
namespace {

// Turns a copy of the factors into the ordinary unit triangle L, for the check.
DeviceMatrix unit_triangle_of(Stream& stream, const DeviceMatrix& factors,
                              const SymmetricPivots& found, const DeviceMatrix& room) {
  const Index n = factors.rows, block = stream.blocking().block;
  stream.copy(factors.as_triangle(Structure::triangular, /*lower=*/true), room);
  stream.run(command::Syconv{room, found.pivots, found.notes, block});
  for_each_part({std::min(block, n), n}, block, [&](Range steps) {
    stream.run(command::Laswp{room.block({{steps.begin, n}, {0, steps.begin}}),
                              found.pivots.col_range(steps), steps.begin});
  });
  return room.as_triangle(Structure::unit_triangular, /*lower=*/true);
}

// Downloads the pivots and D. Returns nothing if they are malformed, and in a dry run.
std::optional<BlockDiagonal> fetch_block_diagonal(Stream& stream, const MatrixView& a,
                                                  const DeviceMatrix& factors,
                                                  const SymmetricPivots& found) {
  const Index n = a.rows;
  const Future pivots = stream.read(found.pivots), notes = stream.read(found.notes),
               diagonal = stream.read(factors.diagonal()),
               subdiagonal = stream.read(factors.row_range({1, n}).diagonal());
  return stream.decide_on_host(std::optional<BlockDiagonal>(), [&] {
    BlockDiagonal d{a.shape.lower, a.shape.structure == Structure::hermitian};
    for (Index i = 0; i < n; ++i) {
      const bool begins_pair = i + 1 < n && pivot_in(notes.get(), i + 1) != 0;
      d.steps.push_back({.swapped_with = pivot_in(pivots.get(), i),
                         .is_second_of_pair = pivot_in(notes.get(), i) != 0,
                         .diagonal = element_at(diagonal.get(), i, 0),
                         .subdiagonal = begins_pair ? element_at(subdiagonal.get(), i, 0) : 0});
    }
    const bool is_sound = d.is_well_formed() && (!d.is_hermitian || is_real(diagonal.get()) ||
                                                 !magnitudes_of(diagonal.get()).is_finite());
    return is_sound ? std::optional(std::move(d)) : std::nullopt;
  });
}

// Multiplies a probe product by D on the host. The last column, which holds the sizes of the terms,
// is multiplied by the magnitudes of D's elements.
DeviceMatrix times_block_diagonal(Stream& stream, const std::optional<BlockDiagonal>& d,
                                  const DeviceMatrix& product) {
  const Future fetched = stream.read(product);
  const HostMatrix scaled = stream.host_matrix(product.rows, product.cols);
  const auto element = [&](Index row, Index col) {
    const auto term = [&](Scalar weight, Index source) {
      return (col < command::kProbeVectors ? weight : size_of(weight)) *
             element_at(fetched.get(), source, col);
    };
    Scalar sum = term(d->steps[row].diagonal, row);
    if (d->steps[row].is_second_of_pair) sum += term(d->steps[row - 1].subdiagonal, row - 1);
    if (d->begins_pair(row)) sum += term(d->mirrored(d->steps[row].subdiagonal), row + 1);
    return sum;
  };
  if (d) fill_matrix(scaled, element);
  return stream.upload_vector(scaled).reshaped(product.rows, product.cols);
}

// Whether some pivot is so small that rounding may have decided its value. Another order of
// operations could then make it exactly zero, or change the inertia, so the host must factorise the
// matrix. `row_norms` has the 2-norm of each of the caller's rows.
bool has_pivot_at_rounding_level(const BlockDiagonal& d, const std::vector<double>& row_norms,
                                 std::span<const Index> sources, Precision precision) {
  // The error of a pivot grows with the root of the number of steps, as does a row's norm beside
  // its typical element. The factor 64 allows for element growth.
  const double noise = 64 * unit_roundoff(precision);
  for (Index i = 0; i < d.order(); ++i) {
    if (d.steps[i].is_second_of_pair) continue;
    // A 2 x 2 pivot is chosen only if it is well conditioned once its diagonal is balanced, and its
    // subdiagonal element is then the largest.
    const bool is_pair = d.begins_pair(i);
    const double size = size_of(is_pair ? d.steps[i].subdiagonal : d.steps[i].diagonal);
    const double scale =
        std::sqrt(row_norms[sources[i]]) * std::sqrt(row_norms[sources[is_pair ? i + 1 : i]]);
    if (size <= std::max(noise * scale, safe_minimum(precision))) return true;
  }
  return false;
}

}  // namespace

std::array<Work, 1> Sytrf::work() const {
  Work all = factorisation_work(Factorisation::lu, Family::sytrf, a, /*share=*/0.5);
  all.panel_work = kLatrdColumn * static_cast<double>(a.rows);
  return {all};
}

Sytrf::Results Sytrf::run(Stream& stream) const {
  const Index n = a.rows;
  const bool is_lower = a.shape.lower, is_hermitian = a.shape.structure == Structure::hermitian;
  // The upload is copied to `working` in lower form, and its memory then receives the factors.
  const DeviceMatrix working = stream.allocate(n, n), factors = stream.allocate(n, n);
  const Probed input = stream.upload(a, factors);
  const ProbeProduct by_a{stream.probe_product(input.matrix, input.probes), input.product.on_host};
  const Equation upload = stream.equation(by_a.on_device, by_a);
  stream.copy(in_lower_form(factors, is_lower).as_triangle(a.shape.structure, /*lower=*/true),
              working);
  const SymmetricPivots found =
      eliminate_symmetrically(stream, working, n, is_hermitian, [&](const auto& panel) {
        const Range remaining{panel.base, n};
        stream.run(command::Lasyf{panel, factors.block({remaining, remaining}),
                                  /*prefers_last=*/!is_lower});
      });
  const Sealed sealed =
      stream.seal(in_lower_form(factors, is_lower).as_triangle(Structure::triangular, is_lower));

  const DeviceMatrix l = unit_triangle_of(stream, factors, found, working);
  const DeviceMatrix permuted = stream.allocate_dense(n, command::kProbeColumns);
  stream.copy(is_lower ? input.probes : input.probes.rows_reversed(), permuted);
  stream.run(command::Laswp{permuted, found.pivots});
  const DeviceMatrix by_transpose =
      stream.probe_product(is_hermitian ? l.adjoint() : l.transposed(), permuted);
  // The host copies the matrix now, while the device is still busy.
  const std::shared_ptr<Backup> backup = Backup::of(a, stream);
  const std::optional<BlockDiagonal> d = fetch_block_diagonal(stream, a, factors, found);
  const DeviceMatrix by_l = stream.probe_product(l, times_block_diagonal(stream, d, by_transpose));
  return {sealed, backup, d, {upload, stream.equation(by_l, by_a)}};
}

Verdict Sytrf::check(Stream& stream, Results& results) const {
  if (!results.d) return Verdict::wrong;
  Equation& residual = results.equations.back();
  residual.row_sources = results.d->sources();
  // A pivot of zero leaves its column as it is, which the equation does not describe.
  if (results.d->is_singular()) return Verdict::unusual;
  if (const Verdict verdict = stream.judge(results.equations); verdict != Verdict::right)
    return verdict;
  // The residual's tolerance grows with the factors, so it cannot show that the device has pivoted
  // badly. With the right pivots, the factors' terms stay within a small multiple of n times A's.
  const MatrixView& by_a = residual.right.get();
  if (largest_terms(residual.left.get()) > 64 * static_cast<double>(a.rows) * largest_terms(by_a))
    return Verdict::doubtful;
  return has_pivot_at_rounding_level(*results.d, sizes_of_terms(by_a), residual.row_sources,
                                     a.precision)
             ? Verdict::unusual
             : Verdict::right;
}

void Sytrf::write(Commit& commit, const Results& results) const {
  if (results.d) results.d->store_pivots(ipiv);
  commit.write_atomically(results.factors, a.as_triangle(Structure::triangular, a.shape.lower),
                          results.matrix);
}

Index Sytrf::finish(const Progress& progress, const HostBlas& host) const {
  if (progress.is_complete) return 0;
  Scalar least_workspace;
  const HostWorkspace room(col_major(a.precision, &least_workspace, 1, 1, 1), 64 * a.rows);
  return host.lapack.call(sy_or_he(a, "trf"), uplo_of(a), a.rows, a, ipiv.data, room.view.data,
                          room.view.rows);
}

}  // namespace offblas
