#pragma once

#include <vector>

#include "offload/worker/opencl.hpp"
#include "tuning_db/device_info.hpp"

namespace offblas {

// An OpenCL device, with the properties that were queried from its driver.
// NOLINTNEXTLINE(bugprone-exception-escape): the bindings throw when a release fails.
struct FoundDevice {
  cl::Device device;
  DeviceInfo info;
};

// Lists all OpenCL devices, with the GPUs first. Besides the drivers that are registered with the
// OpenCL loader, it tries well-known ones that are installed but not registered, as in many
// containers.
std::vector<FoundDevice> discover_devices();

// Lists devices as discover_devices does, but first loads each driver in a child process, and
// leaves out, with a warning, any driver that crashes or hangs there. This process must not have
// used OpenCL yet.
std::vector<FoundDevice> discover_devices_of_sound_drivers();

}  // namespace offblas
