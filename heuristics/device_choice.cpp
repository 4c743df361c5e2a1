#include "heuristics/device_choice.hpp"

#include <charconv>
#include <cmath>
#include <tuple>

#include "system/text.hpp"
#include "tuning_db/database.hpp"

namespace offblas {
namespace {

// The names of OpenCL platforms that drive other makers' GPUs: Mesa's two, PoCL, and layers over
// Vulkan and Direct3D.
constexpr std::array<std::string_view, 5> kThirdPartyPlatforms{
    "rusticl", "Clover", "Portable Computing Language", "clvk", "OpenCLOn12"};

// The factor on the estimated speed of a GPU under a third-party driver, since the shipped rates
// are for the makers' own drivers. Mesa counts twice as many compute units on a recent Radeon as
// ROCm does, and gets no kernels for matrix units. The factor is low enough that the maker's driver
// wins whenever both offer the same GPU.
constexpr double kThirdPartyShare = 0.2;

// The factor on the estimated speed of an integrated GPU, which competes with the host for memory
// bandwidth and may use only kMaxSharedBytes of memory.
constexpr double kIntegratedShare = 0.5;

// A rough GEMM rate in flops per second, for ranking devices before any has run a kernel. It uses
// only the profiles shipped with offblas. Measured rates would favour whichever device was used
// first, and could change while the ranks of an MPI job are choosing.
double estimated_speed(const DeviceInfo& device) {
  const Profile profile = find_profile(device, {}).profile;
  const auto unit_rate = [&](Precision precision) {
    return device.supports(precision)
               ? profile.precisions[index_of(precision)].flops_per_compute_unit
               : 0;
  };
  const double double_rate =
      std::max(unit_rate(Precision::f64), profile.emulation.flops_per_compute_unit);
  // The precision that the program will use is not known yet, so take the geometric mean of the
  // single and double rates, which gives both the same weight.
  double speed = static_cast<double>(device.compute_units) *
                 std::sqrt(unit_rate(Precision::f32) * double_rate);
  if (device.type != DeviceType::gpu) return speed;
  if (std::ranges::count(kThirdPartyPlatforms, device.platform.view()) > 0)
    speed *= kThirdPartyShare;
  return device.shares_host_memory ? speed * kIntegratedShare : speed;
}

// Whether the device's or its platform's name contains the text of OFFBLAS_DEVICE. With that unset,
// every GPU is wanted, and under OFFBLAS_MODE=device every CPU device too.
bool is_wanted(const DeviceInfo& device, const Settings& settings) {
  const std::string& wanted = settings.device;
  if (wanted.empty()) return device.type == DeviceType::gpu || settings.mode == Mode::device;
  // A short number is never matched against names: "1" on a machine with one device is a wrong
  // index, and must not select an "H100".
  if (wanted.size() < 3 && wanted.find_first_not_of("0123456789") == std::string::npos)
    return false;
  const std::string names = device.name.str() + "\n" + device.platform.str();
  return folded(names).find(wanted) != std::string::npos;
}

// The distinct device indices in a value of OFFBLAS_DEVICE such as "1,0". Empty if the value is a
// device name.
std::vector<std::size_t> listed_devices(std::string list) {
  std::vector<std::size_t> indices;
  if (list.find_first_not_of("0123456789, ") != std::string::npos) return indices;
  std::ranges::replace(list, ',', ' ');
  for (const std::string& word : split(list, ' ')) {
    std::size_t index = 0;
    const auto parsed = std::from_chars(word.data(), word.data() + word.size(), index);
    if (parsed.ec == std::errc{} && std::ranges::count(indices, index) == 0)
      indices.push_back(index);
  }
  return indices;
}

// The indices of the devices that the settings allow, best first. The MPI ranks of a node take them
// round-robin.
std::vector<std::size_t> eligible_devices(std::span<const DeviceInfo> devices,
                                          const Settings& settings) {
  // Use the listed indices that exist. If none does, the number may be part of a name, such as
  // "4090".
  std::vector<std::size_t> eligible = listed_devices(settings.device);
  std::erase_if(eligible, [&](std::size_t index) { return index >= devices.size(); });
  if (!eligible.empty()) return eligible;
  for (std::size_t index = 0; index < devices.size(); ++index) {
    if (devices[index].can_serve() && is_wanted(devices[index], settings))
      eligible.push_back(index);
  }
  if (eligible.size() < 2) return eligible;
  // Estimating a device's speed parses the profiles, which is slow, so devices identical to the
  // first reuse its estimate.
  std::vector<double> speeds(devices.size());
  for (const std::size_t index : eligible) {
    const std::size_t first = eligible.front();
    const bool is_known = index != first && devices[index] == devices[first];
    speeds[index] = is_known ? speeds[first] : estimated_speed(devices[index]);
  }
  std::ranges::stable_sort(eligible, std::greater(), [&](std::size_t index) {
    const DeviceInfo& device = devices[index];
    return std::tuple(device.type == DeviceType::gpu, speeds[index], device.memory_bytes);
  });
  // MPI ranks wait for each other, so drop the devices that are less than half as fast as the best.
  // Drop those of other platforms too, which may be the same GPU under another driver.
  const std::size_t best = eligible.front();
  std::erase_if(eligible, [&](std::size_t index) {
    return devices[index].type != devices[best].type ||
           devices[index].platform != devices[best].platform || 2 * speeds[index] < speeds[best];
  });
  return eligible;
}

}  // namespace

std::optional<std::size_t> choose_device(std::span<const DeviceInfo> devices,
                                         const Settings& settings) {
  const std::vector<std::size_t> eligible = eligible_devices(devices, settings);
  if (eligible.empty()) return std::nullopt;
  return eligible[settings.ranks.local % eligible.size()];
}

int ranks_on_device(std::span<const DeviceInfo> devices, const Settings& settings) {
  return settings.ranks.sharing(
      std::max(1, static_cast<int>(eligible_devices(devices, settings).size())));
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
