#pragma once

#include "offload/client/steps.hpp"

namespace offblas {

// Emits the steps that solve the problem. The same arguments always give the same steps.
void schedule(const Problem& problem, const TilePlan& plan, Steps& steps);

}  // namespace offblas
