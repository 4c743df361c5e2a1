#pragma once

#include <optional>
#include <span>

#include "settings/settings.hpp"
#include "tuning_db/device_info.hpp"

namespace offblas {

// The distinct indices in a setting such as "1,0"; none if it is a name.
std::vector<std::size_t> listed_devices(const std::string& list);

// The device that the settings ask for. Unasked, that is the best GPU, and a CPU device only in
// device mode: the host BLAS makes better use of the same cores.
std::optional<std::size_t> choose_device(std::span<const DeviceInfo> devices,
                                         const Settings& settings);

}  // namespace offblas
