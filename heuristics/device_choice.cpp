#include "heuristics/device_choice.hpp"

#include <charconv>
#include <tuple>

namespace offblas {
namespace {

auto merit(const DeviceInfo& device) {
  return std::tuple(device.type == DeviceType::gpu, !device.shares_host_memory,
                    device.compute_units, device.memory_bytes);
}

// The first entry of a list such as "1,0" that exists. A larger lone number is part of a name.
std::optional<std::size_t> first_listed(const std::string& list, std::size_t device_count) {
  if (list.find_first_not_of("0123456789, ") != std::string::npos) return std::nullopt;
  const char* end = list.data() + list.size();
  for (const char* at = list.data(); at < end;) {
    std::size_t index = 0;
    const auto parsed = std::from_chars(at, end, index);
    if (parsed.ec == std::errc{} && index < device_count) return index;
    at = std::max(parsed.ptr, at + 1);
  }
  return std::nullopt;
}

bool is_wanted(const DeviceInfo& device, const Settings& settings) {
  const std::string& wanted = settings.device;
  if (wanted.empty()) return device.type == DeviceType::gpu || settings.mode == Mode::device;
  // "1" on a machine with one device is a wrong index, not a part of "H100".
  if (wanted.size() < 3 && wanted.find_first_not_of("0123456789") == std::string::npos) {
    return false;
  }
  const std::string names = device.name.str() + "\n" + device.platform.str();
  return folded(names).find(wanted) != std::string::npos;
}

}  // namespace

std::optional<std::size_t> choose_device(std::span<const DeviceInfo> devices,
                                         const Settings& settings) {
  if (const auto listed = first_listed(settings.device, devices.size())) return listed;
  std::optional<std::size_t> best;
  for (std::size_t index = 0; index < devices.size(); ++index) {
    if (is_wanted(devices[index], settings) &&
        (!best || merit(devices[index]) > merit(devices[*best]))) {
      best = index;
    }
  }
  return best;
}

}  // namespace offblas
