#pragma once

#include "heuristics/start_policy.hpp"

namespace offblas {

// Where a call runs, and what it does about the devices that are not ready for it.
struct Decision {
  Placement placement{};
  std::size_t device = 0;  // The one that the placement is about, in the process's pool.

  StartAdvice start{};  // For that device.

  // For the other devices that could have had a share of the call, by their place in the pool.
  std::vector<std::pair<std::size_t, StartAdvice>> further_starts{};
};

// All that a decision takes in, of the host and one device.
struct Situation {
  State state;
  StartHistory history{};
};

// Places a call, and then keeps it on the host unless the device is ready or worth waiting for.
Decision decide_for_device(const Task& task, const Situation& situation);

// The decision for a process, with a situation for each of its devices. A call that they and the
// host would finish sooner together is shared out by speed; any other goes by the first device that
// is free.
Decision decide(const Task& task, std::span<const Situation> pool);

}  // namespace offblas
