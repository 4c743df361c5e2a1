#pragma once

#include <deque>

#include "offload/dispatch/device_queue.hpp"

namespace offblas {

// The devices that a process may use, and the measured speeds of its host. Constructing a pool
// starts no worker.
class DevicePool {
 public:
  DevicePool(const Settings& settings, DeviceObserver& observer, Clock clock);

  std::size_t size() const { return queues_.size(); }
  DeviceQueue& operator[](std::size_t index) { return queues_[index]; }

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

  // Passes a time that the host has taken to every device's online correction, since each device is
  // compared with the host by itself.
  void learn_of_host(const CallClass& calls, Seconds modelled, Seconds observed);

  void disown();

 private:
  const Settings& settings_;
  const int cores_;
  std::deque<DeviceQueue> queues_;
  std::vector<HostSpeed> host_speeds_;
};

}  // namespace offblas
