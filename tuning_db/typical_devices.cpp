#include "tuning_db/typical_devices.hpp"

#include <stdexcept>

#include "system/text.hpp"

namespace offblas {
namespace {

// The GPU model that represents a shipped profile in estimates for hardware that is not installed.
struct TypicalDevice {
  const char *profile, *name, *vendor, *architecture;
  // The number of compute units, as the vendor's OpenCL driver counts them.
  Index compute_units;
  Index memory_gib;
  bool has_fp64 = true;
};

// The columns are: profile, device name, vendor, architecture, compute units and memory in GiB.
constexpr std::initializer_list<TypicalDevice> kTypicalDevices{
    {"nvidia", "NVIDIA T4", "nvidia", "sm_75", 40, 16},
    {"nvidia-sm80", "NVIDIA A100", "nvidia", "sm_80", 108, 40},
    {"nvidia-sm86", "NVIDIA GeForce RTX 3080", "nvidia", "sm_86", 68, 10},
    {"nvidia-sm89", "NVIDIA GeForce RTX 4080", "nvidia", "sm_89", 76, 16},
    {"nvidia-sm90", "NVIDIA H100", "nvidia", "sm_90", 132, 80},
    {"nvidia-sm100", "NVIDIA B200", "nvidia", "sm_100", 148, 180},
    {"nvidia-sm120", "NVIDIA GeForce RTX 5080", "nvidia", "sm_120", 84, 16},
    {"amd", "AMD Radeon RX 6800 XT", "amd", "", 36, 16},
    {"amd-rdna3", "AMD Radeon RX 7900 XTX", "amd", "rdna3", 48, 24},
    {"amd-rdna4", "AMD Radeon RX 9070 XT", "amd", "rdna4", 32, 16},
    {"amd-cdna", "AMD Instinct MI210", "amd", "cdna", 104, 64},
    {"intel", "Intel Iris Xe", "intel", "", 96, 8, /*has_fp64=*/false},
    {"intel-xe-hpg", "Intel Arc A770", "intel", "xe_hpg", 512, 16, /*has_fp64=*/false},
    {"intel-xe2", "Intel Arc B580", "intel", "xe2", 160, 12},
    {"arm-mali", "Arm Mali-G610", "arm", "", 4, 8, /*has_fp64=*/false}};

}  // namespace

DeviceInfo typical_device(std::string_view profile) {
  std::string names;
  for (const TypicalDevice& typical : kTypicalDevices) {
    names += (names.empty() ? "" : ", ") + std::string(typical.profile);
    if (folded(profile) != typical.profile) continue;
    DeviceInfo device;
    device.name = typical.name;
    device.vendor = typical.vendor;
    device.architecture = typical.architecture;
    device.type = DeviceType::gpu;
    device.has_fp64 = typical.has_fp64;
    device.compute_units = typical.compute_units;
    device.memory_bytes = typical.memory_gib << 30;
    device.largest_allocation = device.memory_bytes / 4;
    device.local_memory_bytes = 48 << 10;
    device.largest_group = 1024;
    return device;
  }
  throw std::invalid_argument("no GPU's profile is named \"" + std::string(profile) +
                              "\"; these are shipped: " + names);
}

}  // namespace offblas
