#pragma once

#include <optional>
#include <string>

#include "heuristics/crossover.hpp"

namespace offblas::cli {

// The state in which `explain` and `--as` decide: this machine's host, and a device that is ready.
class Forecast {
 public:
  // With this machine's device, or else the typical one of a shipped profile.
  Forecast(const Settings& settings, const std::string& profile);
  Forecast(const Forecast&) = delete;
  Forecast& operator=(const Forecast&) = delete;

  const State& state() const { return state_; }
  const DeviceState& device() const { return device_; }
  bool has_device() const { return has_device_; }

  // Nothing if the device cannot take the call whole.
  std::optional<DevicePlan> plan(const Task& task) const;

  // For a shipped profile: what its figures rest on, as a phrase.
  const std::string& basis() const { return basis_; }

 private:
  DeviceState device_;
  State state_;
  bool has_device_ = false;
  std::string basis_;
};

}  // namespace offblas::cli
