#pragma once

#include "offload/device_blas/tile_emitter.hpp"

namespace offblas {

// Emits the uploads, kernels and downloads that solve a job's problems, each by its plan. Problems
// with nothing to multiply are skipped. The same arguments always give the same steps, which
// recovery relies on.
void schedule(Job job, std::span<const TilePlan> plans, const DeviceLimits& limits, Steps& steps);

// Each of these two emits one item of a batch, in device memory that has been reserved: a general
// product, or a trmm or trsm.
void schedule_product(const Problem& problem, const TilePlan& plan, TileEmitter& emitter);
void schedule_in_place(const Problem& problem, const TilePlan& plan, TileEmitter& emitter);

}  // namespace offblas
