#pragma once

#include <vector>

#include "problem/problem.hpp"
#include "tuning_db/device_info.hpp"

namespace offblas::test {

inline DeviceInfo made_up_device(DeviceType type, const char* vendor,
                                 const char* architecture = "") {
  DeviceInfo device;
  device.name = std::string(vendor) + " Device 9000";
  device.type = type;
  device.vendor = vendor;
  device.architecture = architecture;
  device.has_fp64 = true;
  device.shares_host_memory = type == DeviceType::cpu;
  device.compute_units = 132;
  device.memory_bytes = Index{80} << 30;
  device.largest_allocation = Index{20} << 30;
  device.local_memory_bytes = 48 << 10;
  device.largest_group = 1024;
  device.driver = "1.0";
  return device;
}

inline DeviceInfo hopper() { return made_up_device(DeviceType::gpu, "nvidia", "sm_90"); }

// One for each shipped profile.
inline std::vector<DeviceInfo> devices_with_profiles() {
  return {made_up_device(DeviceType::gpu, "other"),
          made_up_device(DeviceType::gpu, "intel"),
          made_up_device(DeviceType::cpu, "amd"),
          made_up_device(DeviceType::gpu, "amd"),
          made_up_device(DeviceType::gpu, "arm"),
          made_up_device(DeviceType::gpu, "nvidia"),
          made_up_device(DeviceType::gpu, "nvidia", "sm_80"),
          made_up_device(DeviceType::gpu, "nvidia", "sm_86"),
          made_up_device(DeviceType::gpu, "nvidia", "sm_89"),
          made_up_device(DeviceType::gpu, "nvidia", "sm_100"),
          made_up_device(DeviceType::gpu, "nvidia", "sm_120"),
          made_up_device(DeviceType::gpu, "amd", "cdna"),
          made_up_device(DeviceType::gpu, "amd", "rdna3"),
          made_up_device(DeviceType::gpu, "amd", "rdna4"),
          made_up_device(DeviceType::gpu, "intel", "xe_hpg"),
          made_up_device(DeviceType::gpu, "intel", "xe2"),
          hopper()};
}

// A product whose matrices have distinct addresses but no memory, for code that only plans.
inline Problem unbacked_gemm(Precision precision, Index m, Index n, Index k) {
  const auto matrix = [&](std::uintptr_t which, Index rows, Index cols) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return col_major(precision, reinterpret_cast<void*>(which << 52), rows, cols, rows);
  };
  return {1, 0, matrix(1, m, k), matrix(2, k, n), matrix(3, m, n)};
}

}  // namespace offblas::test
