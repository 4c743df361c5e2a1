#pragma once

#include <vector>

#include "kernels/parameters.hpp"
#include "tuning_db/device_info.hpp"

namespace offblas {

// Whether a variant of the multiply kernel is valid, and stays within the device's instruction set,
// work-group size, local memory and registers.
bool fits(const KernelParameters& kernel, Precision precision, const DeviceInfo& device);

// The starting points of the kernel search: one modest variant of each kernel design, since no
// chain of small steps leads from one design to another.
std::vector<KernelParameters> archetypes(const DeviceInfo& device);

// The variants that differ from `kernel` by one step, such as a doubled tile size, with the most
// promising steps first. They may be invalid, so the caller filters them with `fits`.
std::vector<KernelParameters> neighbours(const KernelParameters& kernel);

}  // namespace offblas
