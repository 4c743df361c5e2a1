#pragma once

#include "offload/verify/verdict.hpp"
#include "problem/problem.hpp"

namespace offblas {

// Re-examines a block of a BLAS result whose probe sum exceeded its threshold, to tell a device
// fault from unlucky rounding. Finds the block's row with the largest error, and recomputes that
// row on the host, both in extended precision and in the working precision. `values` holds the
// device's result for `window`, a part of the result that contains `block`. In a triangular solve,
// all rows of the solution before the window must have been written to the caller's memory.
Verdict examine(const Problem& problem, const Block& block, const MatrixView& values,
                const Block& window, bool has_finite_inputs);

}  // namespace offblas
