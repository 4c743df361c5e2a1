#pragma once

#include "offload/device_blas/composition/host_passes.hpp"

namespace offblas {

// The substitutions with a Schur form alternate between passes on the host's threads and matrix
// products. Their small products are computed inside the passes. A threaded call of the host BLAS
// would leave its threads spinning on the cores, which makes the next pass several times as slow.

// One thread substitutes in a diagonal block of up to this order, which stays in its cache.
inline constexpr Index kSubstitutionTile = 64;

// The order of the largest block that the passes solve by themselves. It has about a tile for each
// thread. A larger block is halved, and the product between its halves goes the way of a BLAS call.
inline Index largest_block_for_passes(const HostBlas& host) {
  return kSubstitutionTile * std::max(2, threads_for_passes(host));
}

// Computes c = c - sign * a * b for column-major matrices, on the calling thread alone.
void subtract_tile_product(double sign, const MatrixView& a, const MatrixView& b,
                           const MatrixView& c);

}  // namespace offblas
