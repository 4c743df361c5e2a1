#include "heuristics/device_choice.hpp"

#include <charconv>
#include <tuple>

#include "heuristics/device_speed.hpp"
#include "system/text.hpp"

namespace offblas {
namespace {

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

// The distinct indices in a setting such as "1,0"; none if it is a name.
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

// Those that a node's ranks take in turn, best first.
std::vector<std::size_t> fit_devices(std::span<const DeviceInfo> devices,
                                     const Settings& settings) {
  // A number that is no index may be part of a name.
  std::vector<std::size_t> fit = listed_devices(settings.device);
  std::erase_if(fit, [&](std::size_t index) { return index >= devices.size(); });
  if (!fit.empty()) return fit;
  for (std::size_t index = 0; index < devices.size(); ++index) {
    if (devices[index].can_serve() && is_wanted(devices[index], settings)) fit.push_back(index);
  }
  if (fit.size() < 2) return fit;
  // An estimate parses profiles, so a node's identical GPUs share one.
  std::vector<double> speeds(devices.size());
  for (const std::size_t index : fit) {
    const std::size_t first = fit.front();
    const bool is_known = index != first && devices[index] == devices[first];
    speeds[index] = is_known ? speeds[first] : estimated_speed(devices[index]);
  }
  std::ranges::stable_sort(fit, std::greater(), [&](std::size_t index) {
    const DeviceInfo& device = devices[index];
    return std::tuple(device.type == DeviceType::gpu, speeds[index], device.memory_bytes);
  });
  // Ranks wait for each other, so none gets a much slower device, or the same one by another
  // driver.
  const std::size_t best = fit.front();
  std::erase_if(fit, [&](std::size_t index) {
    return devices[index].type != devices[best].type ||
           devices[index].platform != devices[best].platform || 2 * speeds[index] < speeds[best];
  });
  return fit;
}

}  // namespace

std::optional<std::size_t> choose_device(std::span<const DeviceInfo> devices,
                                         const Settings& settings) {
  const std::vector<std::size_t> fit = fit_devices(devices, settings);
  if (fit.empty()) return std::nullopt;
  return fit[settings.ranks.local % fit.size()];
}

int ranks_on_device(std::span<const DeviceInfo> devices, const Settings& settings) {
  return settings.ranks.sharing(
      std::max(1, static_cast<int>(fit_devices(devices, settings).size())));
}

std::vector<std::size_t> devices_to_share_calls(const Settings& settings) {
  const std::vector<std::size_t> listed = listed_devices(settings.device);
  std::vector<std::size_t> own;
  if (settings.reproducible) return own;
  for (std::size_t i = settings.ranks.local; i < listed.size(); i += settings.ranks.on_node)
    own.push_back(listed[i]);
  return own;
}

}  // namespace offblas
