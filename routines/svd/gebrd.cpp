#include "routines/svd/gebrd.hpp"

#include "kernels/lapack/labrd_layout.hpp"

namespace offblas {

DeviceBidiagonal gebrd(Stream& stream, const DeviceMatrix& a, const Uniformity& uniformity) {
  const Index m = a.rows, n = a.cols, widest = std::min(n, LabrdLayout::widest(a.precision));
  const LabrdLayout largest{a.precision, m, n, widest};
  const DeviceMatrix room = stream.allocate_dense(largest.rows(), largest.cols());
  const DeviceMatrix inverse_taus = stream.allocate_dense(2, n);
  const auto reduce_panel = [&](Range cols) {
    const DeviceMatrix rest = a.block({{cols.begin, m}, {cols.begin, n}});
    const LabrdLayout layout{a.precision, rest.rows, rest.cols, cols.size()};
    const DeviceMatrix work = room.reshaped(layout.rows(), layout.cols());
    stream.copy(rest.col_range({0, 1}), work.block({{0, rest.rows}, layout.first_column()}));
    stream.run(command::Labrd{rest, work, cols.size()});
    stream.copy(work.block({{0, 1}, layout.inverse_taus()}).reshaped(layout.steps(), 1),
                inverse_taus.col_range(cols).reshaped(layout.steps(), 1));
    const Range below{cols.size(), rest.rows}, behind{cols.size(), rest.cols};
    if (behind.is_empty()) return;
    stream.gemm(-1, work.block({below, layout.left()}),
                work.block({behind, layout.right()}).transposed(), 1, rest.block({below, behind}));
  };
  stream.with_priority([&] { uniformity.for_each_panel(stream, n, widest, reduce_panel); });
  const DeviceMatrix rows = a.block({{0, n - 1}, {1, n}}).transposed();
  return {{a.diagonal(), rows.diagonal()},
          {a, inverse_taus.row_range({0, 1}), DeviceReflectors::kShortSum},
          {rows, inverse_taus.block({{1, 2}, {0, n - 1}}), DeviceReflectors::kShortSum}};
}

DeviceMatrix DeviceBidiagonal::times(Stream& stream, const Condensed& b,
                                     const DeviceMatrix& probes) const {
  const DeviceMatrix coordinates = stream.scaled(1, probes);
  r.conjugate().ormqr(stream, /*is_adjoint=*/true,
                      coordinates.block({{1, probes.rows}, {0, command::kProbeVectors}}));
  return q.reflected(stream, /*is_adjoint=*/false, b.times(stream, coordinates));
}

DeviceMatrix DeviceBidiagonal::transposed_times(Stream& stream, const Condensed& b,
                                                const DeviceMatrix& probes) const {
  const DeviceMatrix product =
      b.times(stream, q.conjugate().reflected(stream, /*is_adjoint=*/true, probes), Op::transpose);
  r.ormqr(stream, /*is_adjoint=*/false,
          product.block({{1, product.rows}, {0, command::kProbeVectors}}));
  return product;
}

Work gebrd_work(Precision precision, Index rows, Index cols) {
  const auto m = static_cast<double>(rows), n = static_cast<double>(cols);
  return {.precision = precision,
          .family = Family::gebrd,
          .m = rows,
          .n = cols,
          .k = cols,
          .flops = static_cast<double>(flops_per_term(precision)) * 2 * n * n * (m - n / 3),
          .bytes = static_cast<double>(element_bytes(precision)) * m * n,
          .panel_work = 2 * kLatrdColumn * n};
}

// LAPACK stores the reflectors of P in the rows of the matrix. Read as columns, they need the
// conjugates of `taup`, as for an LQ factorisation. Transposing a wide matrix swaps Q and P.
Gebrd Gebrd::decode(Decoding& call, Number m, Number n, In a, Number lda, In d, In e, In tauq,
                    In taup, Room /*work*/, RoomSize lwork) {
  call.workspace(lwork, std::max<Index>(m, n));
  const Index length = std::min<Index>(m, n);
  if (length < 2) call.handling = Handling::host_only;
  const MatrixView matrix = call.matrix(a, m, n, lda);
  const MatrixView of_q = call.unchecked_vector(tauq, length, 1);
  const MatrixView of_p = call.unchecked_vector(taup, length, 1).conjugate();
  if (m < n) return {{}, matrix.transposed(), {of_p, of_q}, d, e};
  return {{}, matrix, {of_q, of_p}, d, e};
}

Reduction Gebrd::run(Stream& stream) const {
  const Probed input = stream.upload(a);
  const DeviceMatrix& product = input.product.on_device;
  Reduction results{{stream.arrived(input)}, stream.unit_scale_of_inputs()};
  if (!results.factor) return results;
  const double factor = *results.factor;
  results.uniformity = Uniformity::of(stream, factor, input.matrix, product);
  stream.copy_scaled(factor, input.matrix, input.matrix);
  DeviceBidiagonal b = gebrd(stream, input.matrix, results.uniformity);
  for (const DeviceMatrix& line : b.diagonals) stream.copy_scaled(1 / factor, line, line);
  results.stored = SealedOutput::place(stream, input.matrix, a);
  results.inverse_taus = {b.q.share_with_host(stream), b.r.share_with_host(stream)};
  results.condensed =
      Condensed::fetch(stream, Condensed::Form::bidiagonal, b.diagonals, a.rows, factor);
  results.equations.push_back(stream.equation(b.times(stream, results.condensed, input.probes),
                                              {stream.scaled(factor, product)},
                                              results.condensed.residual_tolerance(a.rows)));
  return results;
}

}  // namespace offblas
