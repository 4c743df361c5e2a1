#include "cli/forecast.hpp"

#include <fmt/format.h>

#include "heuristics/device_choice.hpp"
#include "heuristics/residency_policy.hpp"
#include "offload/device_blas/device_session.hpp"
#include "system/machine.hpp"
#include "tuner/host_rates.hpp"
#include "tuning_db/cards.hpp"
#include "tuning_db/typical_devices.hpp"

namespace offblas::cli {

Forecast::Forecast(const Settings& settings, const std::string& profile) {
  std::optional<DeviceInfo> info;
  Settings device_settings = settings;
  if (!profile.empty()) {
    info = typical_device(profile);
    // Use only the shipped profiles: this machine's measurements say nothing about another GPU.
    device_settings.database = {};
  } else {
    try {
      info = look_for_device(settings).state.info;
    } catch (const NoDevice& absence) {
      settings.log.warn(absence.what());
    }
  }
  has_device = info.has_value();
  device = stored_state(info.value_or(DeviceInfo{}), device_settings);
  if (!profile.empty()) estimate_rates(card_named(profile), device.profile);
  const DefaultHost host = default_host(settings);
  state = ready_state(device, host_speed(stored_host_speeds(settings), host.name, host.threads),
                      copy_thread_count(settings));
  if (!profile.empty()) {
    const std::string& name = device.profile.name();
    basis = fmt::format("{} with {} GB, by the profile {} and {}", info->name.view(),
                        info->memory_bytes >> 30, name,
                        name == kMeasuredProfile
                            ? "rates measured on an H100 and an H200"
                            : "rates guessed for this card, which has not been measured");
    return;
  }
  state.mode = settings.mode;
  state.reproducible = settings.reproducible;
  keeps_resident = settings.keeps_resident && !settings.reproducible;
  if (!info || (settings.device.empty() && !choose_device({&*info, 1}, settings)))
    state.unavailable = Reason::no_device;
}

std::optional<DevicePlan> Forecast::plan(const Task& task) const {
  const RequiredKernels kernels = task.kernels();
  if (!has_device || plainly_for_host(task.work(), Mode::device) ||
      !device.has_kernels_for(kernels) || !device.kernels[index_of(kernels.precision)])
    return std::nullopt;
  return task.plan(device, state.copy_threads);
}

std::optional<DevicePlan> Forecast::plan_whole_or_in_parts(const Task& task) const {
  if (std::optional<DevicePlan> whole = plan(task)) return whole;
  // Some parts of a composed routine may be unable to halve themselves, and stay on the host.
  if (task.is_composed() || place(task, state).reason != Reason::in_parts) return std::nullopt;
  // The halves do the arithmetic of the whole, but send the matrix about three times.
  constexpr double kTransfers = 3;
  DeviceState roomy = device;
  roomy.limits.total = roomy.limits.largest_allocation = Index{1} << 42;
  std::optional<DevicePlan> halved = task.plan(roomy, state.copy_threads);
  if (!halved) return std::nullopt;
  DeviceTime& time = halved->time;
  time.total += (kTransfers - 1) * time.copying;
  for (double* amount : {&time.copying, &time.bytes_up, &time.bytes_down}) *amount *= kTransfers;
  return halved;
}

bool Forecast::is_too_large(const Task& task) const {
  const Reason reason = place(task, state).reason;
  return reason == Reason::in_parts || reason == Reason::matrix_too_large;
}

std::optional<Forecast::Resident> Forecast::resident(const Task& task) const {
  const OperandViews views = reusable_operands(task, least_resident_bytes(state.mode));
  const std::size_t operand =
      views[1] && (!views[0] || views[1]->bytes() > views[0]->bytes()) ? 1 : 0;
  const std::optional<MatrixView>& view = views.at(operand);
  if (!keeps_resident || !view || !resident_gain(task, operand, *view, state, state))
    return std::nullopt;
  const std::optional<DevicePlan> on_device = plan(with_resident(task, operand, *view));
  if (!on_device) return std::nullopt;
  return Resident{on_device->time.total, resident_upload_time(*view, state)};
}

}  // namespace offblas::cli
