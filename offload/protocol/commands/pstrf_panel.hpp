#pragma once

#include "offload/protocol/commands/symmetric_panel.hpp"

namespace offblas::command {

// Finds a panel's pivots in the Cholesky factorisation with diagonal pivoting, as LAPACK's pstrf
// does. A column's note is the value of its pivot.
struct PstrfPanel : SymmetricPanel {
  static constexpr KernelOrigin kOrigin{
      ProgramId::pivoting,
      Activity::panel,
      {&opencl::pivoting_symmetric_panel, &opencl::pivoting_pstrf}};

  Footprint footprint() const { return {.written = {square.extent(), small_outputs()}}; }
  StreamCost cost(const Blocking&) const { return cost_of(/*launches_per_column=*/1); }
  void validate(const Validator& check) const { validate_operands(check); }

  void launch(Launches& launches) const {
    for (Index step = 0; step <= width; ++step) add_step(launches, "pstrf_step", step);
    add_swaps(launches, /*may_overhang=*/false);
  }
};

}  // namespace offblas::command
