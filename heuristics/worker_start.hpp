#pragma once

#include "heuristics/decision.hpp"

namespace offblas {

// What it would take to make the device ready for a call.
struct StartCost {
  Seconds start, build;
};

StartCost start_cost(const Task& task, const State& state);

// Concludes a decision by which the device would be faster, if only it were ready.
Decision weigh_start(const Task& task, Decision decision, const State& state);

}  // namespace offblas
