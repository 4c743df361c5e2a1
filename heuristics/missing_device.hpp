#pragma once

#include <span>
#include <string>

#include "system/settings.hpp"
#include "tuning_db/device_info.hpp"

namespace offblas {

// Advice for the user when choose_device has found nothing usable among `devices`, as an imperative
// phrase. `kernel_release` is what `uname -r` prints, and reveals WSL2.
std::string remedy_for_missing_device(std::span<const DeviceInfo> devices, const Settings& settings,
                                      std::string_view kernel_release);

}  // namespace offblas
