#pragma once

#include "tuner/kernel_search.hpp"

namespace offblas {

// Tunes the transfer pipeline (buffer sizes, queues and copy threads), one parameter at a time. A
// change is kept if it speeds up whole calls in two separate races, and slows no other precision.
// Each of `searches` must have a best kernel. The races use the first, and the rest only check for
// losses.
void search_pipeline(TuningContext& context, std::span<KernelSearch* const> searches);

}  // namespace offblas
