#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <string>
#include <string_view>

#include "problem/precision.hpp"

namespace offblas {

// A string of at most Capacity bytes that is stored inline, so that it can live in memory shared
// between processes. Longer text is truncated. Reading never relies on a terminating zero byte.
template <std::size_t Capacity>
class FixedText {
 public:
  FixedText& operator=(std::string_view text) {
    letters_.fill('\0');
    text.copy(letters_.data(), Capacity);
    return *this;
  }
  std::string_view view() const { return {letters_.data(), strnlen(letters_.data(), Capacity)}; }
  std::string str() const { return std::string(view()); }
  bool operator==(const FixedText&) const = default;

 private:
  std::array<char, Capacity> letters_{};
};

enum class DeviceType : std::uint8_t { cpu, gpu };

inline const char* name_of(DeviceType type) { return type == DeviceType::gpu ? "gpu" : "cpu"; }

// The reason why an OpenCL device cannot run any of offblas's kernels, or `none` if it can.
enum class Obstacle : std::uint8_t { none, unavailable, no_compiler, old_language };

// Puts the reason why a device is unusable into words for the user. Empty for a usable device.
inline const char* describe(Obstacle obstacle) {
  switch (obstacle) {
    case Obstacle::none: break;
    case Obstacle::unavailable: return "its driver reports it as unavailable";
    case Obstacle::no_compiler: return "its driver has no compiler";
    case Obstacle::old_language: return "its driver's OpenCL C is older than 1.2";
  }
  return "";
}

// The properties of an OpenCL device, as its driver reports them. The struct holds no pointers,
// because its bytes are copied through shared memory and into a cache file.
struct DeviceInfo {
  FixedText<128> name;
  FixedText<128> platform;
  // The driver's version string.
  FixedText<64> driver;
  // "nvidia", "amd", "intel" or "arm"; for any other vendor, the name that the driver reports.
  FixedText<64> vendor;
  // The GPU architecture, such as "sm_90". Empty if the driver does not reveal it.
  FixedText<32> architecture;
  DeviceType type = DeviceType::cpu;
  bool has_fp64 = false;
  bool shares_host_memory = false;
  Obstacle obstacle = Obstacle::none;
  // CL_DEVICE_MAX_COMPUTE_UNITS. Drivers differ in what they count as one compute unit, so the
  // counts of different vendors' devices are not comparable.
  Index compute_units = 1;
  Index memory_bytes = 0;
  // The size limit of a single device buffer, in bytes.
  Index largest_allocation = 0;
  Index local_memory_bytes = 0;
  // The largest work-group that the device can run, in work-items.
  Index largest_group = 0;
  // The PCI device ID if the driver reports it, as Intel's does, and otherwise zero.
  Index pci_device_id = 0;

  // Whether the device is able to run offblas's kernels at all.
  bool can_serve() const { return obstacle == Obstacle::none; }
  bool supports(Precision precision) const { return has_fp64 || !is_double(precision); }
  bool operator==(const DeviceInfo&) const = default;
};

}  // namespace offblas
