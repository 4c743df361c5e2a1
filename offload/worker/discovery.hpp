#pragma once

#include <vector>

#include "offload/worker/opencl.hpp"
#include "tuning_db/device_info.hpp"

namespace offblas {

// NOLINTNEXTLINE(bugprone-exception-escape): the bindings throw when a release fails.
struct FoundDevice {
  cl::Device device;
  DeviceInfo info;
};

// The devices of the registered drivers, and of well-known ones that are installed but not
// registered, as in many containers. GPUs come first.
std::vector<FoundDevice> discover_devices();

// The library of every driver that discover_devices would try. It loads none.
std::vector<std::string> driver_files();

// The devices of these drivers alone. The loader must not have been used yet.
std::vector<FoundDevice> devices_of(const std::vector<std::string>& files);

}  // namespace offblas
