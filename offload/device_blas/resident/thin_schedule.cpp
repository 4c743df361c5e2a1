// The schedule of a thin call, which multiplies or solves a few vectors with a resident matrix. The
// vectors go up, the kernels read the matrix as it lies, and the result comes down: one round trip.

#include "offload/device_blas/schedule.hpp"
#include "problem/parts.hpp"

namespace offblas {
namespace {

// Uploads the vectors of a product, and returns them as the columns of a matrix that lies by
// columns, which is how the kernels read them fastest.
DeviceMatrix upload_vectors(Operand operand, const MatrixView& as_rows, TileEmitter& emitter) {
  const DeviceMatrix uploaded =
      emitter.upload(operand, /*term=*/0, as_rows, as_rows.whole()).transposed();
  if (as_rows.transposed().lies_by_columns()) return uploaded;
  DeviceMatrix columns = dense_by_columns(emitter.allocate(Pool::right, as_rows.bytes()),
                                          as_rows.precision, uploaded.rows, uploaded.cols);
  columns.conjugated = uploaded.conjugated;
  emitter.steps().run(command::CopyForResident{{uploaded, columns}});
  return columns;
}

}  // namespace

void schedule_thin(const Problem& problem, const TilePlan& plan, TileEmitter& emitter) {
  // The kernels have the matrix on the left, so a resident right operand makes them compute the
  // transpose of the result.
  const bool is_left = plan.thin_with == Operand::left;
  const bool solves = problem.operation == Operation::triangular_solve;
  const Problem oriented = is_left ? problem : problem.transposed();
  const DeviceMatrix matrix =
      emitter.upload(plan.thin_with.value(), /*term=*/0, oriented.a, oriented.a.whole());
  const DeviceMatrix vectors = solves ? DeviceMatrix{}
                                      : upload_vectors(is_left ? Operand::right : Operand::left,
                                                       oriented.b.transposed(), emitter);
  const Region partials =
      emitter.allocate(Pool::partials, plan.pool_bytes[index_of(Pool::partials)]);

  for_each_part({0, oriented.m()}, is_left ? plan.subblock_m : plan.subblock_n, [&](Range rows) {
    const Block oriented_tile{rows, {0, oriented.n()}};
    const Block tile = is_left ? oriented_tile : oriented_tile.transposed();
    const MatrixView host = in_write_order(problem, tile);
    const Region region = emitter.allocate(Pool::result, host.bytes());
    DeviceMatrix result = dense_like(host, region);
    if (is_written_backward(problem, tile)) result = result.rows_reversed();
    if (!is_left) result = result.transposed();
    if (solves) {
      emitter.upload_right_sides(tile, region);
      emitter.steps().run(command::ThinSolve{matrix, result, problem.alpha});
    } else {
      for_each_part(oriented_tile.cols, kMostThinVectors, [&](Range cols) {
        emitter.steps().run(command::ThinProduct{matrix.shaped_block({rows, {0, matrix.cols}}),
                                                 vectors.col_range(cols), result.col_range(cols),
                                                 problem.alpha, partials});
      });
    }
    emitter.deliver(tile, region);
  });
}

}  // namespace offblas
