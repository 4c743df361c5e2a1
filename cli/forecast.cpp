#include "cli/forecast.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "heuristics/device_choice.hpp"
#include "offload/device_blas/device_session.hpp"
#include "system/machine.hpp"
#include "tuner/host_rates.hpp"
#include "tuning_db/database.hpp"
#include "tuning_db/typical_devices.hpp"

namespace offblas::cli {

Forecast::Forecast(const Settings& settings, const std::string& profile) {
  std::optional<DeviceInfo> info;
  Settings of_device = settings;
  if (!profile.empty()) {
    info = typical_device(profile);
    of_device.database = {};  // What was measured here says nothing of that one.
  } else {
    try {
      info = look_for_device(settings).state.info;
    } catch (const NoDevice& absence) {
      settings.log.warn(absence.what());
    }
  }
  has_device_ = info.has_value();
  device_ = stored_state(info.value_or(DeviceInfo{}), of_device);
  const DefaultHost host = default_host(settings);
  state_ = ready_state(device_, host_speed(stored_host_speeds(settings), host.name, host.threads),
                       copy_thread_count(settings));
  if (!profile.empty()) {
    const std::string name = device_.profile.layers.back();
    basis_ = fmt::format("{}, by the profile {} ({})", info->name.view(), name,
                         DatabaseFile{Rank::shipped, name}.read().value("source", ""));
    return;
  }
  state_.mode = settings.mode;
  state_.reproducible = settings.reproducible;
  if (!info || (settings.device.empty() && !choose_device({&*info, 1}, settings)))
    state_.unavailable = Reason::no_device;
}

std::optional<DevicePlan> Forecast::plan(const Task& task) const {
  const RequiredKernels kernels = task.kernels();
  if (!has_device_ || plainly_for_host(task.work(), Mode::device) ||
      !device_.has_kernels_for(kernels) || !device_.kernels[index_of(kernels.precision)])
    return std::nullopt;
  return task.plan(device_, state_.copy_threads);
}

}  // namespace offblas::cli
