#pragma once

#include <optional>
#include <span>

#include "system/settings.hpp"
#include "tuning_db/device_info.hpp"

namespace offblas {

// The device that the settings ask for. Unasked, that is the fastest GPU by estimate, and a CPU
// device only in device mode: the host BLAS makes better use of the same cores. A device that
// cannot serve is chosen only by its index. The ranks of a node take the devices that are about as
// fast, or those of a list, in turn.
std::optional<std::size_t> choose_device(std::span<const DeviceInfo> devices,
                                         const Settings& settings);

// How many of this node's ranks choose that device, this one included.
int ranks_on_device(std::span<const DeviceInfo> devices, const Settings& settings);

// This rank's part of a list such as "1,0". A reproducible run keeps to one device.
std::vector<std::size_t> devices_to_share_calls(const Settings& settings);

}  // namespace offblas
