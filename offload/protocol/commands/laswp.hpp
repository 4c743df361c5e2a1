#pragma once

#include "offload/protocol/kernel_command.hpp"

namespace offblas::command {

// Swaps each row of a matrix with its pivot row, in order, as LAPACK's laswp does.
struct Laswp {
  static constexpr KernelOrigin kOrigin{
      ProgramId::factorisations, Activity::laswp, {&opencl::lapack_laswp}};

  DeviceMatrix matrix;
  DeviceMatrix pivots;  // One row, with an `int` in the place of each element.
  Index base = 0;       // The number that the pivots give to the first row of `matrix`.
  bool undoes = false;  // Makes the swaps in reverse order, which takes them back.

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
        .count(base)
        .count(pivots.cols)
        .offset(matrix.row_stride)
        .flag(undoes);
  }
};

}  // namespace offblas::command
