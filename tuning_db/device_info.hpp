#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <string>
#include <string_view>

#include "problem/precision.hpp"

namespace offblas {

// Text that can live in shared memory. Reading never trusts it to be terminated.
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

// Why a device can run none of our kernels.
enum class Obstacle : std::uint8_t { none, unavailable, no_compiler, old_language };

inline const char* describe(Obstacle obstacle) {
  switch (obstacle) {
    case Obstacle::none: break;
    case Obstacle::unavailable: return "its driver reports it as unavailable";
    case Obstacle::no_compiler: return "its driver has no compiler";
    case Obstacle::old_language: return "its driver's OpenCL C is older than 1.2";
  }
  return "";
}

// What the driver says of a device.
struct DeviceInfo {
  FixedText<128> name;
  FixedText<128> platform;
  FixedText<64> driver;
  FixedText<64> vendor;        // "nvidia", "amd", "intel", "arm", or the driver's own words.
  FixedText<32> architecture;  // As "sm_90", where the driver tells.
  DeviceType type = DeviceType::cpu;
  bool has_fp64 = false;
  bool shares_host_memory = false;
  Obstacle obstacle = Obstacle::none;
  Index compute_units = 1;  // Each driver has its own idea of a unit.
  Index memory_bytes = 0;
  Index largest_allocation = 0;
  Index local_memory_bytes = 0;
  Index largest_group = 0;  // In work-items.
  Index pci_device_id = 0;  // Zero unless the driver tells, as Intel's does.

  bool can_serve() const { return obstacle == Obstacle::none; }
  bool supports(Precision precision) const { return has_fp64 || !is_double(precision); }
  bool operator==(const DeviceInfo&) const = default;
};

}  // namespace offblas
