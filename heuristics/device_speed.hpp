#pragma once

#include "tuning_db/device_info.hpp"

namespace offblas {

// A rough rate of matrix products, in flops per second, by which devices are ranked before any has
// run a kernel. It comes from the shipped profiles alone. Measurements would favour whichever
// device was used first, and could change while the ranks of a job are choosing.
double estimated_speed(const DeviceInfo& device);

}  // namespace offblas
