#pragma once

#include "offload/device_blas/stream.hpp"

namespace offblas {

// Converts a permutation of rows into a sequence of row swaps, and uploads the swaps as pivots for
// command::Laswp. Applying those pivots to a matrix moves its row `sources[i]` to row i.
DeviceMatrix upload_swaps(Stream& stream, std::span<const Index> sources);

}  // namespace offblas
