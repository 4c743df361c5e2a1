#pragma once

#include "host/host_blas.hpp"

namespace offblas {

// Turns LU factors into the inverse by LAPACK's method, in blocks that are large enough for a
// device. `run` solves each step. False, with nothing written, if U is singular or memory is short.
bool invert(const MatrixView& factors, Pivots pivots, const HostBlas& host,
            const std::function<void(const Problem&)>& run);

}  // namespace offblas
