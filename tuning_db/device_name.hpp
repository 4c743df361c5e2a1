#pragma once

#include <string_view>

#include "tuning_db/device_info.hpp"

namespace offblas {

// Whether `name` refers to the device: either it is the device's present name, or another version
// of the device's driver is known to call the device so. Case is ignored.
bool is_name_of(const DeviceInfo& device, std::string_view name);

}  // namespace offblas
