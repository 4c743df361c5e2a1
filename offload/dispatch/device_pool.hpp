#pragma once

#include <deque>

#include "heuristics/waking_cost.hpp"
#include "offload/dispatch/device_queue.hpp"
#include "offload/dispatch/resident_cache.hpp"

namespace offblas {

// The devices that a process may use, and the measured speeds of its host. Constructing a pool
// starts no worker.
class DevicePool {
 public:
  DevicePool(const Settings& settings, Report& report, Clock clock);

  // A copy of all that a decision takes in, with one situation for each device.
  struct Snapshot {
    CallClass calls{};
    std::vector<Situation> situations{};
    // Keeps alive the DeviceState that each situation points to.
    std::vector<std::shared_ptr<const DeviceState>> devices{};
  };

  // Takes a snapshot for one call. `tried` has, for each device, the reason why this call has given
  // up on it, if it has.
  Snapshot snapshot(const Task& task, const HostKind& host,
                    std::span<const std::optional<Reason>> tried);

  const int cores;  // The number of CPU cores that the process may use.

  // One queue for each device. The list is never empty, and does not change after construction.
  std::deque<DeviceQueue> queues;

  // The matrices that are resident or may become so. Their copies are all on the first device.
  ResidentCache resident{[this] { return queues.front().free_lost_copies(); }};

  WakingCost waking;

 private:
  const Settings& settings_;
  const Clock clock_;
  std::vector<HostSpeed> host_speeds_;
};

}  // namespace offblas
