#pragma once

#include "offload/device_blas/workspace.hpp"

namespace offblas {

// Emits the steps that solve a job's problems, each by its plan, apart from degenerate ones. The
// same arguments always give the same steps.
void schedule(Job job, std::span<const TilePlan> plans, const DeviceLimits& limits, Steps& steps);

// One item, in pools that have been reserved.
void schedule_product(const Problem& problem, const TilePlan& plan, Workspace& workspace);
void schedule_in_place(const Problem& problem, const TilePlan& plan, Workspace& workspace);

}  // namespace offblas
