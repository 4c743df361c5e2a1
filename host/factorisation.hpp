#pragma once

#include "host/host_blas.hpp"

namespace offblas {

// Finishes a factorisation whose first `done` columns are written, and sets its `info`. If any are,
// so are all its pivots or tau. A lack of memory only slows it down.
void finish_factorisation(const Problem& problem, Index done, const HostBlas& host) noexcept;

// Whether the diagonal or a small leading block shows that Cholesky must fail. The host then stops
// at once, where the device would first do all its work.
bool is_plainly_indefinite(const MatrixView& triangle, const HostBlas& host) noexcept;

}  // namespace offblas
