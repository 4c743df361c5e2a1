#include "heuristics/task.hpp"

namespace offblas {
namespace {

// The longest that one kernel should be predicted to run. A display's watchdog kills kernels after
// two seconds or more, and the wide margin allows for a wrong estimate of the rate.
constexpr Seconds kLongestLaunch = 0.2;

// Plans the tiles of one BLAS problem, with fp64 emulated on the int8 units where that is faster.
std::optional<TilePlan> plan_problem(const Problem& problem, const DeviceState& device,
                                     DeviceLimits limits) {
  const auto plan_with = [&](const std::optional<Emulation>& emulation) {
    limits.emulation = emulation;
    return plan_tiles(problem, device.kernel(problem.precision()),
                      device.profile.pipeline.run_bytes, limits);
  };
  std::optional<Emulation> emulation = device.emulation(problem.precision(), problem.flops());
  // Compare emulation with the native rate predicted for this very problem, and not with the
  // device's peak. Against the peak, a small problem would stay native and take longer than a
  // larger, emulated one.
  if (emulation && emulation->native_flops_rate > 0) {
    if (const auto native = plan_with(std::nullopt))
      emulation->native_flops_rate = native_rate(problem, *native, device.profile, device.info);
  }
  return plan_with(emulation);
}

}  // namespace

const KernelParameters& DeviceState::kernel(Precision precision) const {
  const auto& built = kernels[index_of(precision)];
  return built ? *built : profile.precisions[index_of(precision)].kernels.front();
}

bool DeviceState::has_kernels_for(const RequiredKernels& required) const {
  const std::size_t precision = index_of(required.precision);
  if (profile.precisions[precision].kernels.empty() ||
      (required.programs & refused_programs[precision]).any())
    return false;
  return info.supports(required.precision) ||
         (required.can_be_emulated && wants_emulation(required.precision));
}

bool DeviceState::wants_emulation(Precision precision) const {
  if (!is_double(precision) || fp64 == Fp64Mode::native || profile.emulation.kernels.empty())
    return false;
  return fp64 == Fp64Mode::emulated || !info.has_fp64 ||
         profile.emulation.flops_per_compute_unit >
             Emulation::kClearGain * units(precision).flops_rate;
}

std::optional<Emulation> DeviceState::emulation(Precision precision, double flops) const {
  const std::optional<Int8Kernel>& built = int8_kernels[index_of(precision)];
  const auto count = static_cast<double>(info.compute_units);
  const double native = units(precision).flops_rate;
  // A call that would run natively for longer than a build takes is worth emulating for any gain.
  const bool is_long = is_double(precision) && fp64 == Fp64Mode::automatic &&
                       !profile.emulation.kernels.empty() &&
                       profile.emulation.flops_per_compute_unit > native &&
                       flops > profile.build_seconds * count * native;
  // Otherwise emulate by default, unless the worker has built its multiply without an int8 kernel.
  const bool is_usual = wants_emulation(precision) && (built || !kernels[index_of(precision)]);
  if (!is_usual && !is_long) return std::nullopt;
  const bool has_choice = info.has_fp64 && fp64 == Fp64Mode::automatic;
  return Emulation{.kernel = built.value_or(profile.emulation.kernels.front()),
                   .flops_rate = count * profile.emulation.flops_per_compute_unit,
                   .half_rate_size = profile.emulation.half_rate_size,
                   .native_flops_rate = has_choice ? count * native : 0};
}

std::optional<Int8Kernel> DevicePlan::int8_kernel() const {
  for (const TilePlan& each : tiles) {
    if (each.emulation) return each.emulation->kernel;
  }
  return blocking.emulation ? std::optional(blocking.emulation->kernel) : std::nullopt;
}

std::string describe(const DevicePlan& plan) {
  if (!plan.tiles.empty() && plan.tiles.front().thin_with) return "the kernels for a few vectors";
  const std::optional<Int8Kernel> int8 = plan.int8_kernel();
  return describe(plan.kernel) + (int8 ? "; " + describe(*int8) : "");
}

DeviceLimits DeviceState::limits_for(Precision precision) const {
  DeviceLimits all = limits;
  all.units = units(precision);
  all.is_cpu = info.type == DeviceType::cpu;
  all.longest_line_bytes = profile.pipeline.ring_bytes / 2;
  all.emulation = emulation(precision);
  // Size the launches by the native rate if the device has one, since a multiply that is planned as
  // emulated may fall back to the native kernel.
  const double rate =
      info.supports(precision) ? all.units.flops_rate : profile.emulation.flops_per_compute_unit;
  all.launch_flops =
      std::min(all.launch_flops, kLongestLaunch * static_cast<double>(all.units.count) * rate);
  return all;
}

std::optional<DevicePlan> plan_streamed(Job job, const DeviceState& device, int copy_threads,
                                        const ResidentSize& resident) {
  const Precision precision = job.front().precision();
  DevicePlan plan{device.kernel(precision)};
  DeviceLimits limits = device.limits_for(precision);
  limits.total -= resident.device_bytes;
  for (const Problem& problem : job) {
    auto tiles = problem.is_degenerate() ? TilePlan{} : plan_problem(problem, device, limits);
    if (!tiles) return std::nullopt;
    tiles->link_bytes -= resident.stored_bytes;
    plan.device_bytes = std::max(plan.device_bytes, total_of(tiles->pool_bytes));
    plan.tiles.push_back(*tiles);
  }
  plan.time = streamed_time(job, plan.tiles, device.profile, device.info, copy_threads);
  return plan;
}

}  // namespace offblas
