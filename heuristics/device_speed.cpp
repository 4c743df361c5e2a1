#include "heuristics/device_speed.hpp"

#include <cmath>

#include "tuning_db/database.hpp"

namespace offblas {
namespace {

// Platforms that offer other makers' GPUs: Mesa's two, PoCL, and layers over Vulkan and Direct3D.
constexpr std::array<std::string_view, 5> kThirdPartyPlatforms{
    "rusticl", "Clover", "Portable Computing Language", "clvk", "OpenCLOn12"};

// The profiles' rates are for the makers' own drivers. Mesa counts twice as many compute units on
// a recent Radeon as ROCm does, and gets no kernels for matrix units. This share is low enough
// that the maker's driver wins whenever both offer the same GPU.
constexpr double kThirdPartyShare = 0.2;

// An integrated GPU competes with the host for bandwidth, and gets only kMaxSharedBytes of memory.
constexpr double kIntegratedShare = 0.5;

}  // namespace

double estimated_speed(const DeviceInfo& device) {
  const Profile profile = find_profile(device, {}).profile;
  const auto native_rate = [&](Precision precision) {
    return device.supports(precision)
               ? profile.precisions[index_of(precision)].flops_per_compute_unit
               : 0;
  };
  const double double_rate =
      std::max(native_rate(Precision::f64), profile.emulation.flops_per_compute_unit);
  // The program's precision is not known yet, and the geometric mean gives both the same weight.
  double speed = static_cast<double>(device.compute_units) *
                 std::sqrt(native_rate(Precision::f32) * double_rate);
  if (device.type != DeviceType::gpu) return speed;
  if (std::ranges::count(kThirdPartyPlatforms, device.platform.view()) > 0)
    speed *= kThirdPartyShare;
  return device.shares_host_memory ? speed * kIntegratedShare : speed;
}

}  // namespace offblas
