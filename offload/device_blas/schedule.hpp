#pragma once

#include "offload/device_blas/tile_emitter.hpp"

namespace offblas {

// Emits the uploads, kernels and downloads that solve a job's problems, each by its plan. Problems
// with nothing to multiply are skipped. The same arguments always give the same steps, which
// recovery relies on.
void schedule(Job job, std::span<const TilePlan> plans, const DeviceLimits& limits, Steps& steps,
              const ResidentInputs& resident = {});

// Each of these emits one item of a batch, in device memory that has been reserved: a general
// product, a trmm or trsm, or either of those with a resident matrix and a few vectors.
void schedule_product(const Problem& problem, const TilePlan& plan, TileEmitter& emitter);
void schedule_in_place(const Problem& problem, const TilePlan& plan, TileEmitter& emitter);
void schedule_thin(const Problem& problem, const TilePlan& plan, TileEmitter& emitter);

}  // namespace offblas
