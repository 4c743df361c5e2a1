#pragma once

#include <deque>

#include "offload/dispatch/device_queue.hpp"

namespace offblas {

// The devices that a process may use, and what it knows of its host. Making it starts nothing.
class DevicePool {
 public:
  DevicePool(const Settings& settings, DeviceObserver& observer, Clock clock);

  std::size_t size() const { return queues_.size(); }
  DeviceQueue& operator[](std::size_t index) { return queues_[index]; }

  // All that a decision takes in.
  struct Snapshot {
    CallClass calls{};
    std::vector<Situation> situations{};
    std::vector<std::shared_ptr<const DeviceState>> devices{};  // Keeps those of the states alive.
  };

  // `tried` has a reason for each device that this call has given up on.
  Snapshot snapshot(const Task& task, const HostKind& host,
                    std::span<const std::optional<Reason>> tried);

  // Each device is compared with the host by itself, so all hear of the host's times.
  void learn_of_host(const CallClass& calls, Seconds modelled, Seconds observed);

  void disown();

 private:
  const Settings& settings_;
  const int cores_;
  std::deque<DeviceQueue> queues_;
  std::vector<HostSpeed> host_speeds_;
};

}  // namespace offblas
