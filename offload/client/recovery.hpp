#pragma once

#include "heuristics/tile_plan.hpp"
#include "host/host_blas.hpp"

namespace offblas {

// Computes exactly what the device left unwritten. Output is written in the order of the schedule,
// so the number of elements delivered says all that is needed. It allocates nothing and cannot
// fail: a call that is partly written could not be begun again.
void finish_on_host(Job job, std::span<const TilePlan> plans, Index elements_delivered,
                    const HostBlas& host) noexcept;

}  // namespace offblas
