#include "routines/nonsymmetric_eigen/hessenberg_reduction.hpp"

#include "host/workspace.hpp"
#include "kernels/lapack/labrd_layout.hpp"
#include "offload/device_blas/composition/host_passes.hpp"

namespace offblas {
namespace {

// Reduces `a` in place, and returns the row of 1 / conj(tau). The largest element of `a` must be
// near 1.
DeviceMatrix reduce_to_hessenberg(Stream& stream, const DeviceMatrix& a,
                                  const Uniformity& uniformity) {
  const Index n = a.rows, widest = std::min(n - 1, LabrdLayout::widest(a.precision));
  const Lahr2Layout largest{a.precision, n, widest};
  const DeviceMatrix room = stream.allocate_dense(largest.rows(), largest.cols());
  const DeviceMatrix inverse_tau = stream.allocate_dense(1, n - 1);
  const auto reduce_panel = [&](Range cols) {
    const DeviceMatrix rest = a.block({{cols.begin, n}, {cols.begin, n}});
    const Lahr2Layout layout{a.precision, rest.rows, cols.size()};
    const DeviceMatrix work = room.reshaped(layout.rows(), layout.cols());
    stream.copy(rest.col_range({0, 1}), work.block({{0, rest.rows}, layout.first_column()}),
                /*conjugates=*/true);
    stream.run(command::Lahr2{rest, work, cols.size()});
    stream.copy(work.block({{0, cols.size()}, layout.inverse_taus()}).transposed(),
                inverse_tau.col_range(cols), /*conjugates=*/true);

    // The columns behind the panel get its reflectors from the right and then from the left. The
    // rows above the panel get them from the right, as reflectors from the left of the transpose.
    const Range behind{cols.size(), rest.cols}, reflected{cols.begin + 1, n};
    stream.gemm(-1, work.block({{0, rest.rows}, layout.left()}),
                work.block({behind, layout.right()}).transposed(), 1, rest.col_range(behind));
    const DeviceReflectors panel{a.block({reflected, cols}), inverse_tau.col_range(cols),
                                 DeviceReflectors::kShortSum};
    panel.ormqr(stream, /*is_adjoint=*/true, a.block({reflected, {cols.end, n}}));
    if (cols.begin == 0) return;
    panel.conjugate().ormqr(stream, /*is_adjoint=*/true,
                            a.block({{0, cols.begin}, reflected}).transposed());
  };
  uniformity.for_each_panel(stream, n - 1, widest, reduce_panel);
  return inverse_tau;
}

DeviceMatrix with_shape(DeviceMatrix matrix, const Shape& shape) {
  matrix.shape = shape;
  return matrix;
}

}  // namespace

std::array<Work, 1> HessenbergReduction::work() const {
  const auto n = static_cast<double>(a.rows);
  return {Work{.precision = a.precision,
               .family = Family::gehrd,
               .m = a.rows,
               .n = a.rows,
               .k = a.rows,
               .flops = static_cast<double>(flops_per_term(a.precision)) * 5 * n * n * n / 3,
               .bytes = static_cast<double>(a.bytes()),
               .panel_work = 2 * kLatrdColumn * n}};
}

// The check is Q * H * adjoint(Q) * x = A * x, for the random probe vectors x.
HessenbergReduction::Results HessenbergReduction::run(Stream& stream) const {
  const Index n = a.rows;
  const Probed input = stream.upload(a);
  const std::optional<double> factor = stream.unit_scale_of_inputs();
  if (!factor) return {.declined = Verdict::unusual};
  const Uniformity uniformity =
      Uniformity::of(stream, *factor, input.matrix, input.product.on_device);
  stream.copy_scaled(*factor, input.matrix, input.matrix);
  const DeviceMatrix inverse_tau = reduce_to_hessenberg(stream, input.matrix, uniformity);
  const Future subdiagonal = stream.read(input.matrix.row_range({1, n}).diagonal());

  // H is scaled back, but the reflectors below it do not depend on the scale.
  const DeviceMatrix result = stream.allocate(n, n);
  constexpr Shape kBelowHessenberg{
      .structure = Structure::triangular, .lower = true, .diagonal = 2};
  stream.copy(with_shape(input.matrix, kBelowHessenberg), result);
  stream.run(command::Copy{.from = with_shape(input.matrix, kHessenberg),
                           .to = result,
                           .factor = 1 / *factor,
                           .adds = true});
  DeviceReflectors q{result.block({{1, n}, {0, n - 1}}), inverse_tau, DeviceReflectors::kShortSum};
  Results results{.reduced = stream.seal(result), .inverse_tau = q.share_with_host(stream)};

  const Block reflected{{1, n}, {0, command::kProbeVectors}};
  const DeviceMatrix coordinates = stream.scaled(1, input.probes);
  q.ormqr(stream, /*is_adjoint=*/true, coordinates.block(reflected));
  const DeviceMatrix image = stream.probe_product(with_shape(result, kHessenberg), coordinates);
  q.ormqr(stream, /*is_adjoint=*/false, image.block(reflected));
  results.similarity =
      stream.equation(image, input.product, {Tolerance::Measure::unitary_residual});
  stream.on_host([&] {
    results.similarity.tolerance.norm = largest_terms(results.similarity.left.get());
    std::vector<double> lengths(n - 1);
    for (Index i = 0; i < n - 1; ++i) lengths[i] = std::abs(element_at(subdiagonal.get(), i, 0));
    if (uniformity.has_underflowed(lengths)) results.declined = Verdict::delicate;
  });
  return results;
}

void HessenbergReduction::write(Commit& commit, const Results& results) const {
  commit.store([&] { store_tau(results.inverse_tau, reflectors().tau); });
  commit.write_atomically(results.reduced, reduced, /*overwritten=*/nullptr);
}

Index HessenbergReduction::finish(const Progress& progress, const HostBlas& host) const {
  if (progress.is_complete) return 0;
  copy_stored(host, a, reduced);
  const HostWorkspace room(workspace, 64 * (a.rows + 65));
  return host.lapack.call("fortran_gehrd", a.rows, Index{1}, a.rows, reduced, tau.data,
                          room.view.data, room.view.rows);
}

}  // namespace offblas
