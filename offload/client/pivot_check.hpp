#pragma once

#include "offload/client/factor_check.hpp"

namespace offblas {

// Whether a pivot is so small that rounding or underflow may have decided it. Another order of
// operations could then make it zero or negative, and `info` must be the host's.
// `largest` is the largest magnitude in `original`.
bool has_doubtful_pivot(Operation operation, const MatrixView& original, double largest,
                        const FactorSample& sample);

}  // namespace offblas
