#include "routines/symmetric_eigen/sytrd.hpp"

#include "kernels/lapack/latrd_layout.hpp"
#include "routines/elimination/triangle_update.hpp"

namespace offblas {
namespace {

// Reduces the Hermitian matrix in the lower triangle of `a` to tridiagonal form, in place and panel
// by panel. Returns a row with 1 / conj(tau) for each Householder reflector.
DeviceMatrix tridiagonalise(Stream& stream, const DeviceMatrix& a, const Uniformity& uniformity) {
  const Index n = a.rows, widest = std::min(n - 1, LatrdLayout::widest(a.precision));
  const LatrdLayout largest{a.precision, n, widest};
  const DeviceMatrix room = stream.allocate_dense(largest.rows(), largest.cols());
  const DeviceMatrix inverse_tau = stream.allocate_dense(1, n - 1);
  const auto reduce_panel = [&](Range cols) {
    const DeviceMatrix square = a.block({{cols.begin, n}, {cols.begin, n}});
    const LatrdLayout layout{a.precision, square.rows, cols.size()};
    const DeviceMatrix work = room.reshaped(layout.rows(), layout.cols());
    stream.copy(square.col_range({0, 1}), work.block({{0, square.rows}, layout.first_column()}));
    stream.run(command::Latrd{square, work, cols.size()});
    stream.copy(work.block({{0, cols.size()}, layout.inverse_taus()}).transposed(),
                inverse_tau.col_range(cols));
    const Range behind{cols.size(), square.rows};
    subtract_from_triangle(stream, work.block({behind, layout.v_and_w()}),
                           work.block({behind, layout.w_and_v()}), square.block({behind, behind}));
  };
  stream.with_priority([&] { uniformity.for_each_panel(stream, n - 1, widest, reduce_panel); });
  // The last update may have left a rounding error in the imaginary part of the last diagonal
  // element. Copying that element onto itself as a Hermitian matrix makes it exactly real.
  const DeviceMatrix corner = a.block({{n - 1, n}, {n - 1, n}});
  stream.copy(corner.as_triangle(Structure::hermitian, /*lower=*/true), corner);
  return inverse_tau;
}

}  // namespace

// LAPACK reduces an upper triangle starting from its bottom right corner. Reversing the order of
// both the rows and the columns turns that case into the reduction of a lower triangle.
DeviceTridiagonal sytrd(Stream& stream, double factor, const DeviceMatrix& a,
                        const DeviceMatrix& room, const Uniformity& uniformity) {
  const Index n = a.rows;
  const bool is_upper = !a.shape.lower;
  const auto reversed_if_upper = [&](const DeviceMatrix& view) {
    return is_upper ? view.rows_reversed().cols_reversed() : view;
  };
  stream.copy_scaled(factor, reversed_if_upper(a.as_general()), room);
  const DeviceMatrix below = room.block({{1, n}, {0, n - 1}});
  return {reversed_if_upper(room).as_triangle(Structure::triangular, /*lower=*/!is_upper),
          {reversed_if_upper(room.diagonal()), reversed_if_upper(below.diagonal())},
          {below, tridiagonalise(stream, room, uniformity), DeviceReflectors::kShortSum,
           /*is_backward=*/is_upper}};
}

Equation DeviceTridiagonal::equation(Stream& stream, const Condensed& t, const DeviceMatrix& probes,
                                     const DeviceMatrix& product) const {
  constexpr Index kColumns = command::kProbeColumns;
  const DeviceMatrix both = stream.allocate_dense(probes.rows, 2 * kColumns);
  const DeviceMatrix first = both.col_range({0, kColumns}),
                     second = both.col_range({kColumns, 2 * kColumns});
  stream.copy(probes, first);
  stream.copy(product, second);
  ormtr(stream, /*is_adjoint=*/true, both);
  return stream.equation(t.times(stream, first), {second}, t.residual_tolerance(probes.rows));
}

Work sytrd_work(const MatrixView& a) {
  const auto order = static_cast<double>(a.rows);
  return {.precision = a.precision,
          .family = Family::sytrd,
          .m = a.rows,
          .n = a.rows,
          .k = a.rows,
          .flops = static_cast<double>(flops_per_term(a.precision)) * 2 * order * order * order / 3,
          .bytes = a.stored_bytes(),
          .panel_work = kLatrdColumn * order};
}

Sytrd Sytrd::decode(Decoding& call, Flag uplo, Number n, In a, Number lda, In d, In e, In tau,
                    Room /*work*/, RoomSize lwork) {
  call.workspace(lwork, 1);
  if (n < 2) call.handling = Handling::host_only;
  const MatrixView matrix = call.triangle(a, call.hermitian(), uplo, n, lda);
  return {{}, matrix, call.unchecked_vector(tau, n - 1, matrix.shape.lower ? 1 : -1), d, e};
}

Reduction Sytrd::run(Stream& stream) const {
  const Probed input = stream.upload(a);
  const DeviceMatrix product = stream.probe_product(input.matrix, input.probes);
  Reduction results{{stream.equation(product, input.product)}, stream.unit_scale_of_inputs()};
  if (!results.factor) return results;
  const double factor = *results.factor;
  results.uniformity = Uniformity::of(stream, factor, input.matrix, product);
  DeviceTridiagonal q =
      sytrd(stream, factor, input.matrix, stream.allocate(a.rows, a.rows), results.uniformity);
  for (const DeviceMatrix& line : q.diagonals) stream.copy_scaled(1 / factor, line, line);
  results.stored = {stream.seal(q.stored), a.as_triangle(Structure::triangular, a.shape.lower)};
  results.inverse_taus = {q.reflectors.share_with_host(stream)};
  results.condensed =
      Condensed::fetch(stream, Condensed::Form::tridiagonal, q.diagonals, a.rows, factor);
  results.equations.push_back(
      q.equation(stream, results.condensed, input.probes, stream.scaled(factor, product)));
  return results;
}

Verdict Sytrd::check(Stream& stream, Reduction& results) const {
  return is_wrongly_scaled(a.precision, results.condensed.norm_bound()) ? Verdict::unusual
                                                                        : results.judge(stream);
}

}  // namespace offblas
