#pragma once

#include "heuristics/factorisation_plan.hpp"
#include "offload/client/workspace.hpp"

namespace offblas {

// The factors in device memory. A Cholesky factor lies in the lower triangle, so an upper one is
// transposed.
struct DeviceFactors {
  DeviceView matrix, notes;
};

// Emits the steps that upload a matrix and factorise it, in pools that have been reserved.
DeviceFactors schedule_factorisation(const Problem& problem, const TilePlan& plan,
                                     Workspace& workspace);

// The caller's matrix, turned as DeviceFactors has it.
inline MatrixView as_on_device(const Problem& problem) {
  const bool is_upper = problem.operation == Operation::cholesky && !problem.c.shape.lower;
  return is_upper ? problem.c.transposed() : problem.c;
}

}  // namespace offblas
