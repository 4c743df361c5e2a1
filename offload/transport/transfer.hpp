#pragma once

#include "offload/protocol/steps.hpp"
#include "problem/magnitudes.hpp"

namespace offblas {

// Some of a transfer's lines, and where they lie in the ring.
struct Chunk {
  Block place;  // Its columns count the lines in the order of the stream.
  MatrixView in_ring;
};

// Also feeds the transfer's taps.
Magnitudes copy_to_ring(const Transfer& transfer, const Chunk& chunk);

// Returns the floating-point flags that adding beta's multiple has raised. Also feeds `tap`, if
// there is one.
int copy_from_ring(const Transfer& transfer, const Chunk& chunk, Tap* tap = nullptr);

}  // namespace offblas
