#pragma once

#include "offload/protocol/steps.hpp"
#include "problem/magnitudes.hpp"

namespace offblas {

// `elements` counts along the stream, and `ring` is where the first of them lies.
Magnitudes copy_to_ring(const Transfer& transfer, Range elements, std::byte* ring);

// Returns the floating-point flags that adding has raised.
int copy_from_ring(const Transfer& transfer, Range elements, const std::byte* ring);

}  // namespace offblas
