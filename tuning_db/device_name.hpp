#pragma once

#include <string_view>

#include "tuning_db/device_info.hpp"

namespace offblas {

// Whether `name` is the device's, or one that another version of its driver is known to give it.
bool is_name_of(const DeviceInfo& device, std::string_view name);

}  // namespace offblas
