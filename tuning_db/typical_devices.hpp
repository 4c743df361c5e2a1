#pragma once

#include <string_view>

#include "tuning_db/device_info.hpp"

namespace offblas {

// A profile gives rates for each compute unit. To estimate for a GPU that is not there, each
// shipped profile is taken with one common device. Throws, with the names, if there is no such
// profile.
DeviceInfo typical_device(std::string_view profile);

}  // namespace offblas
