#pragma once

#include "problem/magnitudes.hpp"

namespace offblas {

// One matrix passing through a stream, where its columns lie end to end. What it does not store
// keeps its place there, but is never read or written in the caller's memory.
struct Transfer {
  MatrixView lines;                // Turned so that its columns follow the caller's memory.
  Scalar beta = 0;                 // A download adds this multiple of what was there.
  bool keeps_lines_whole = false;  // However long they are.
};

// `elements` counts along the stream, and `ring` is where the first of them lies.
Magnitudes copy_to_ring(const Transfer& transfer, Range elements, std::byte* ring);

// Returns the floating-point flags that adding has raised.
int copy_from_ring(const Transfer& transfer, Range elements, const std::byte* ring);

}  // namespace offblas
