#pragma once

#include "offload/protocol/commands/multiply.hpp"

namespace offblas::command {

// Applies a small diagonal block of a triangular matrix, which is the left operand: multiplies by
// the block (for trmm) or solves with it (for trsm). kernels/gemm/triangle.cl has the formulas.
struct Triangle {
  static constexpr KernelOrigin kOrigin{ProgramId::multiply, Activity::triangle};

  Multiply operands;
  bool lower;  // Whether the block is lower triangular.

  // Whether to solve instead of multiplying. A solve also writes its solution into the right
  // operand, already packed for the products that follow.
  bool solves;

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
    // How many work-items share one column of the result. This must equal STAGE in triangle.cl.
    constexpr Index kItemsPerColumn = 8;
    // A work-group's speed is bound by its local memory. When the result has so few columns that
    // compute units would stay idle, more work-groups of fewer columns each are therefore faster.
    constexpr Index kFewColumns = 2048, kNarrowGroupColumns = 16;
    const DeviceMatrix& result = operands.result;
    const char* kernel = solves ? "solve" : "triangle";
    Index group_columns = ceil_div(launches.max_group_size(kernel), kItemsPerColumn);
    if (result.cols <= kFewColumns) group_columns = std::min(group_columns, kNarrowGroupColumns);
    KernelCall& call = launches.add(kernel, {.items = {result.cols, kItemsPerColumn},
                                             .group = {group_columns, kItemsPerColumn}});
    operands.append_operands(call, operands.right.layout.padded_depth(result.rows)).flag(lower);
  }
};

}  // namespace offblas::command
