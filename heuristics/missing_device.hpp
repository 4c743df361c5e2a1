#pragma once

#include <span>
#include <string>

#include "system/settings.hpp"
#include "tuning_db/device_info.hpp"

namespace offblas {

// What the user can do when choose_device has found nothing among `devices`, as an imperative
// phrase. `kernel_release` is what `uname -r` prints.
std::string remedy_for_missing_device(std::span<const DeviceInfo> devices, const Settings& settings,
                                      std::string_view kernel_release);

}  // namespace offblas
