#pragma once

#include <optional>
#include <span>

#include "system/settings.hpp"
#include "tuning_db/device_info.hpp"

namespace offblas {

// The index of the device that this process should use, or nothing if none suits the settings.
// Without OFFBLAS_DEVICE it is the GPU with the highest estimated speed. A CPU device is then
// chosen only under OFFBLAS_MODE=device, since the host BLAS makes better use of the same cores. A
// device that cannot run our kernels is chosen only if its index is given. The MPI ranks of a node
// are dealt round-robin over the listed devices, or else over those about as fast as the best.
std::optional<std::size_t> choose_device(std::span<const DeviceInfo> devices,
                                         const Settings& settings);

// How many MPI ranks on this node get the same device from choose_device, this rank included.
int ranks_on_device(std::span<const DeviceInfo> devices, const Settings& settings);

// The devices among which this process may divide a call: this MPI rank's round-robin share of an
// OFFBLAS_DEVICE list such as "1,0". Empty in a reproducible run, which keeps to one device.
std::vector<std::size_t> devices_to_share_calls(const Settings& settings);

}  // namespace offblas
