#include "offload/dispatch/device_pool.hpp"

#include "heuristics/device_choice.hpp"
#include "system/machine.hpp"

namespace offblas {

DevicePool::DevicePool(const Settings& settings, Report& report, Clock clock)
    : cores(usable_cores(settings.ranks)), settings_(settings), clock_(clock) {
  const std::vector<std::size_t> indices = devices_to_share_calls(settings);
  for (const std::size_t index : indices) {
    Settings own = settings;
    own.device = std::to_string(index);
    own.ranks = {};  // No other MPI rank uses this device, so its memory is not divided.
    if (indices.size() > 1)
      queues.emplace_back(std::move(own), cores, static_cast<int>(indices.size()), report, clock);
  }
  if (queues.empty()) queues.emplace_back(settings, cores, 1, report, clock);
  // The host's speeds are not read from the database if the machine is known to have no device.
  Situation first;
  queues.front().describe(first, {});
  if (queues.size() > 1 || !first.state.unavailable) host_speeds_ = stored_host_speeds(settings);
}

DevicePool::Snapshot DevicePool::snapshot(const Task& task, const HostKind& host,
                                          std::span<const std::optional<Reason>> tried) {
  const Situation common{.state = {.mode = settings_.mode,
                                   .reproducible = settings_.reproducible,
                                   .cores = cores,
                                   .host = host_speed(host_speeds_, host.name, host.threads(cores)),
                                   .waking = waking.expected(clock_())},
                         .history = {.can_free_core = host.set_thread_count != nullptr}};
  Snapshot all{class_of(task, common.state.host), std::vector(queues.size(), common)};
  for (std::size_t i = 0; i < queues.size(); ++i) {
    all.situations[i].state.unavailable = tried[i];
    all.devices.push_back(queues[i].describe(all.situations[i], all.calls));
  }
  return all;
}

}  // namespace offblas
