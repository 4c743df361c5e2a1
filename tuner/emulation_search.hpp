#pragma once

#include "tuner/context.hpp"

namespace offblas {

// Searches for the fastest int8 kernel for emulating fp64, to work beside the multiply kernel in
// `native`. It tries the variants that the profile lists, and then the neighbours of each new best.
// The fastest is stored in the device's profile, with its rates.
void search_emulation(TuningContext& context, const Setup& native);

}  // namespace offblas
