#pragma once

#include "heuristics/start_policy.hpp"

namespace offblas {

// Where a call runs, and whether it should start any device that is not ready for it.
struct Decision {
  Placement placement{};
  std::size_t device = 0;  // The index, among the process's devices, that `placement` refers to.

  StartAdvice start{};  // Whether to start the worker process of `device`, and whether to wait.

  // Start advice for the other devices that could have shared the call, each with its index among
  // the process's devices.
  std::vector<std::pair<std::size_t, StartAdvice>> further_starts{};
};

// All the inputs of a decision that concern the host and one device.
struct Situation {
  State state;
  StartHistory history{};
};

// Chooses between the host and one device, and includes the cost of starting that device: the call
// stays on the host unless the device is ready or worth waiting for.
Decision decide_for_device(const Task& task, const Situation& situation);

// Decides where a call runs. `pool` has one Situation for each device of the process. A call that
// the devices and the host would finish sooner together is divided among them by speed. Any other
// call is decided between the host and the first device that is usable and free.
Decision decide(const Task& task, std::span<const Situation> pool);

}  // namespace offblas
