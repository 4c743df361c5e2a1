#pragma once

#include <optional>
#include <string>

#include "heuristics/crossover.hpp"

namespace offblas::cli {

// The assumptions under which `offblas explain` and the --as option predict where calls would run:
// this machine's host BLAS, and a device whose worker has already started and built its kernels.
struct Forecast {
  // If `profile` is empty, uses this machine's device. Otherwise `profile` names the card to
  // assume, or a shipped profile, which stands for a typical card.
  Forecast(const Settings& settings, const std::string& profile);
  // A Forecast cannot be copied, because `state` points to `device`.
  Forecast(const Forecast&) = delete;
  Forecast& operator=(const Forecast&) = delete;

  // Returns how the device would run a call, with the predicted time. Returns nothing if there is
  // no device, or if the device cannot run the call in one piece.
  std::optional<DevicePlan> plan(const Task& task) const;

  // The same, but also for a call that would run in halves because it does not fit.
  std::optional<DevicePlan> plan_whole_or_in_parts(const Task& task) const;

  // Whether a call does not fit in device memory in one piece.
  bool is_too_large(const Task& task) const;

  // What a call would take if its largest operand had stayed on the device from earlier calls.
  struct Resident {
    Seconds call;    // Each call, once the matrix is there.
    Seconds upload;  // Once, to bring the matrix there.
  };
  // Returns nothing if the call has no operand that could stay on the device, or would not gain.
  std::optional<Resident> resident(const Task& task) const;

  DeviceState device;
  // The input of the decision between host and device.
  State state;
  // False if this machine has no OpenCL device, in which case `device` is only a placeholder.
  bool has_device = false;
  bool keeps_resident = true;  // False if the settings rule out resident matrices.
  // A phrase that names the assumed card, its profile, and the source of its
  // rates. Empty for this machine's own device.
  std::string basis;
};

}  // namespace offblas::cli
