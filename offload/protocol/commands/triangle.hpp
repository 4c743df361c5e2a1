#pragma once

#include "offload/protocol/commands/multiply.hpp"

namespace offblas::command {

// Multiplies by a small block on a triangle's diagonal, or solves with it. The block is the left
// operand. kernels/gemm/triangle.cl has the formulas.
struct Triangle {
  static constexpr KernelOrigin kOrigin{ProgramId::multiply, Activity::triangle};

  Multiply operands;
  bool lower;
  bool solves;  // A solve also leaves its solution in the right operand, packed for later products.

  const DeviceMatrix& subject() const { return operands.result; }
  Footprint footprint() const {
    Footprint touched = operands.footprint();
    if (solves) touched.written[1] = operands.right.extent();
    return touched;
  }
  StreamCost cost(const Blocking&) const { return {.launches = 1}; }

  void validate(const Validator& check) const {
    check.flag(lower);
    check.flag(solves);
    operands.validate_operands(check);
    require_valid(operands.left.layout.kernel.computes(), "there are no triangle kernels");
    require_valid(operands.result.rows <= std::min({operands.left.layout.kernel.granule(),
                                                    operands.left.depth, operands.right.depth}),
                  "a triangle is larger than its operands");
  }

  void launch(Launches& launches) const {
    constexpr Index kStage = 8;  // The work-items that share a column; see triangle.cl.
    // A work-group is bound by its local memory. While there are compute units to spare, narrower
    // work-groups are quicker.
    constexpr Index kFewColumns = 2048, kNarrowGroupColumns = 16;
    const DeviceMatrix& result = operands.result;
    const char* kernel = solves ? "solve" : "triangle";
    Index group_columns = ceil_div(launches.largest_group(kernel), kStage);
    if (result.cols <= kFewColumns) group_columns = std::min(group_columns, kNarrowGroupColumns);
    KernelCall& call =
        launches.add(kernel, {.items = {result.cols, kStage}, .group = {group_columns, kStage}});
    operands.pass_operands(call, operands.right.layout.padded_depth(result.rows)).flag(lower);
  }
};

}  // namespace offblas::command
