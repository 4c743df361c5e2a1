#pragma once

#include "heuristics/tile_plan.hpp"
#include "tuning_db/profile.hpp"

namespace offblas {

using Seconds = double;

// Starting the worker, the driver and the kernels, with a warm kernel cache.
inline constexpr Seconds kStartSeconds = 0.5;

Seconds host_time(Job job, int threads);

Seconds device_time(Job job, std::span<const TilePlan> plans, const Profile& profile,
                    const DeviceInfo& device, int lanes);

// What a good device would take, for use before any driver has been asked.
Seconds hoped_device_time(Job job, int lanes);

}  // namespace offblas
