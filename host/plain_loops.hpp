#pragma once

#include "problem/problem.hpp"

namespace offblas {

// The last resort: slow, but right for any view.
void run_in_loops(const Problem& problem);

}  // namespace offblas
