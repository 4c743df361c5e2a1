#pragma once

#include "offload/verify/verdict.hpp"
#include "problem/problem.hpp"

namespace offblas {

// A close look at a block of a result whose probe has raised an alarm. It finds the block's worst
// row, and recomputes that on the host, exactly and as the host's own rounding would have it.
// `values` are the device's for `window`, which contains the block. In a solve, all rows before
// the window must have been written.
Verdict examine(const Problem& problem, const Block& block, const MatrixView& values,
                const Block& window, bool has_finite_inputs);

}  // namespace offblas
