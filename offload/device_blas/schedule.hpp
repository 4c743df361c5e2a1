#pragma once

#include "offload/device_blas/tile_emitter.hpp"

namespace offblas {

// Emits the steps that solve a job's problems, each by its plan, apart from degenerate ones. The
// same arguments always give the same steps.
void schedule(Job job, std::span<const TilePlan> plans, const DeviceLimits& limits, Steps& steps);

// One item, in pools that have been reserved.
void schedule_product(const Problem& problem, const TilePlan& plan, TileEmitter& emitter);
void schedule_in_place(const Problem& problem, const TilePlan& plan, TileEmitter& emitter);

}  // namespace offblas
