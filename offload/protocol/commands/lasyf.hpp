#pragma once

#include "offload/protocol/commands/symmetric_panel.hpp"

namespace offblas::command {

// Factorises a panel of an indefinite matrix with the pivots of Bunch and Kaufman, as LAPACK's
// lasyf does. A column's note is an `int` that is nonzero if the column is the second of a 2 x 2
// pivot. Such a column may be the first one of the next panel, which then passes over it.
struct Lasyf : SymmetricPanel {
  static constexpr KernelOrigin kOrigin{
      ProgramId::pivoting,
      Activity::panel,
      {&opencl::pivoting_symmetric_panel, &opencl::pivoting_lasyf}};

  // Receives the panel's columns of the factors, in LAPACK's storage. It is laid out as `square`
  // is.
  DeviceMatrix factors;

  // Whether the last of equal candidates becomes the pivot. LAPACK takes the first in the caller's
  // order of rows, which the device has reversed if the caller stores the upper triangle.
  bool prefers_last;

  Footprint footprint() const {
    return {.written = {hull(square.extent(), factors.extent()), small_outputs()}};
  }
  StreamCost cost(const Blocking&) const { return cost_of(/*launches_per_column=*/2); }

  void validate(const Validator& check) const {
    validate_operands(check);
    check.flag(prefers_last);
    check.columns(factors, square.precision, square.rows, square.cols);
    require_valid(factors.pool == square.pool && factors.col_stride == square.col_stride,
                  "a panel's factors are laid out wrongly");
  }

  void launch(Launches& launches) const {
    for (Index step = 0; step <= width; ++step) {
      add_step(launches, "lasyf_first", step).int64(factors.offset).flag(prefers_last);
      if (step < width)
        add_step(launches, "lasyf_second", step).int64(factors.offset).flag(prefers_last);
    }
    add_swaps(launches, /*may_overhang=*/true);
  }
};

}  // namespace offblas::command
