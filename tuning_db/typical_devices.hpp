#pragma once

#include <string_view>

#include "tuning_db/device_info.hpp"

namespace offblas {

// Returns a common GPU model for a shipped profile, such as an H100 for "nvidia-sm90". Estimating
// times for a GPU that is not installed needs one, because a profile gives only rates per compute
// unit. If no shipped GPU profile has that name, throws an error that lists the valid names.
DeviceInfo typical_device(std::string_view profile);

}  // namespace offblas
