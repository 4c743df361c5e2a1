#pragma once

#include "offload/client/device_session.hpp"

namespace offblas::cli {

// The device that a program would use, or else a CPU device. Throws NoDevice.
inline DeviceInfo chosen_device(Settings settings) {
  settings.mode = Mode::device;
  const std::vector<DeviceInfo> devices = start_worker(settings)->devices();
  return devices[required_device(devices, settings)];
}

}  // namespace offblas::cli
