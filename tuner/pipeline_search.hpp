#pragma once

#include "tuner/kernel_search.hpp"

namespace offblas {

// Changes one parameter of the pipeline at a time, and keeps the change if whole calls gain in two
// races and no other precision loses. `searches` have their best kernels; the first leads.
void search_pipeline(TuningContext& context, std::span<KernelSearch* const> searches);

}  // namespace offblas
