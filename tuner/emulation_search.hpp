#pragma once

#include "tuner/context.hpp"

namespace offblas {

// Those that differ in one size, and keep the rules.
std::vector<Int8Kernel> neighbours(const Int8Kernel& int8);

// Tries the profile's int8 variants beside this kernel, and then the neighbours of the best. Keeps
// the fastest, with its rates.
void search_emulation(TuningContext& context, const Setup& native);

}  // namespace offblas
