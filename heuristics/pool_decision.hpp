#pragma once

#include "heuristics/decision.hpp"

namespace offblas {

// The decision for a process, with a state for each of its devices. A call that they and the host
// would finish sooner together is shared out by speed; any other goes by the first device that is
// free.
Decision decide(const Task& task, std::span<const State> pool);

}  // namespace offblas
