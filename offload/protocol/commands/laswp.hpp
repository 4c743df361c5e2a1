#pragma once

#include "offload/protocol/kernel_command.hpp"

namespace offblas::command {

// Swaps row i of a matrix with the row that pivot i names, for each pivot in order, as LAPACK's
// laswp does.
struct Laswp {
  static constexpr KernelOrigin kOrigin{
      ProgramId::factorisations, Activity::laswp, {&opencl::lapack_laswp}};

  DeviceMatrix matrix;

  // A row vector in the matrix's precision, each of whose elements is used to store an `int`.
  DeviceMatrix pivots;

  // The pivot value that refers to the first row of `matrix`, which may be a submatrix.
  Index base = 0;

  // Whether to make the swaps in reverse order, which applies the inverse permutation.
  bool undoes = false;

  const DeviceMatrix& subject() const { return matrix; }
  Footprint footprint() const { return {.written = {matrix.extent()}, .read = {pivots.extent()}}; }
  StreamCost cost(const Blocking&) const { return {}; }

  void validate(const Validator& check) const {
    check.flag(undoes);
    check.aux(pivots, matrix, 1, pivots.cols);
    require_valid((matrix.lies_by_columns() || matrix.transposed().lies_by_columns()) &&
                      is_within(base, 0, Validator::kMaxSize),
                  "the rows to swap are laid out wrongly");
    require_valid(pivots.cols <= matrix.rows, "there are more swaps than rows");
  }

  void launch(Launches& launches) const {
    launches.add_groups("laswp", ceil_div(matrix.cols, kSwappedColumns))
        .columns(matrix, pivots)
        .int32(base)
        .int32(pivots.cols)
        .int64(matrix.row_stride)
        .flag(undoes);
  }
};

}  // namespace offblas::command
