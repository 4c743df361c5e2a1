#include "heuristics/device_choice.hpp"

#include <charconv>
#include <tuple>

namespace offblas {
namespace {

auto merit(const DeviceInfo& device) {
  return std::tuple(device.type == DeviceType::gpu, !device.shares_host_memory,
                    device.compute_units, device.memory_bytes);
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

std::vector<std::size_t> listed_devices(const std::string& list) {
  std::vector<std::size_t> indices;
  if (list.find_first_not_of("0123456789, ") != std::string::npos) return indices;
  const char* end = list.data() + list.size();
  for (const char* at = list.data(); at < end;) {
    std::size_t index = 0;
    const auto parsed = std::from_chars(at, end, index);
    if (parsed.ec == std::errc{} && std::count(indices.begin(), indices.end(), index) == 0)
      indices.push_back(index);
    at = std::max(parsed.ptr, at + 1);
  }
  return indices;
}

std::optional<std::size_t> choose_device(std::span<const DeviceInfo> devices,
                                         const Settings& settings) {
  // A number that is no index may be part of a name.
  for (const std::size_t index : listed_devices(settings.device)) {
    if (index < devices.size()) return index;
  }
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
