#pragma once

#include <vector>

#include "kernels/parameters.hpp"
#include "tuning_db/device_info.hpp"

namespace offblas {

// Whether the variant keeps the kernels' rules, and the device's limits on instructions,
// work-items, local memory and registers.
bool fits(const KernelParameters& kernel, Precision precision, const DeviceInfo& device);

// One modest variant of each design, since no chain of small steps leads from one to another.
std::vector<KernelParameters> archetypes(const DeviceInfo& device);

// The variants one step away, the most promising steps first. They need not fit.
std::vector<KernelParameters> neighbours(const KernelParameters& kernel);

}  // namespace offblas
