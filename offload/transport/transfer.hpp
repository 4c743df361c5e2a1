#pragma once

#include "offload/protocol/steps.hpp"
#include "problem/magnitudes.hpp"

namespace offblas {

// The part of a transfer that one copy thread copies at a time. A transfer is a sequence of lines:
// the matrix's columns or rows, whichever are contiguous in the caller's memory.
struct Chunk {
  // The chunk's place in the transfer: `cols` numbers the lines in the order in which they are
  // sent, and `rows` the elements within each line.
  Block place;

  // The chunk's memory in the ring, the staging buffer that is shared with the worker.
  MatrixView in_ring;
};

// Copies a chunk of an upload into the ring buffer, and passes its values to the transfer's taps
// (hooks that sum the data for the result check). Returns the range of the absolute values, if they
// are the caller's data.
Magnitudes copy_to_ring(const Transfer& transfer, const Chunk& chunk);

// Copies a chunk of a download from the ring buffer to its destination, adding beta times the old
// values. Also passes the downloaded values to `tap` (a hook that sums them for the result check),
// unless that is null. Returns the floating-point exception flags that the addition raised.
int copy_from_ring(const Transfer& transfer, const Chunk& chunk, Tap* tap = nullptr);

}  // namespace offblas
