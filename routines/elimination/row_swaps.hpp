#pragma once

#include "offload/device_blas/stream.hpp"

namespace offblas {

// Converts a permutation into a sequence of swaps. Swapping each row i in turn with row
// `result[i]`, which is never an earlier one, moves the original row `sources[i]` to row i.
std::vector<Index> swaps_for(std::span<const Index> sources);

// Uploads the swaps of a permutation of rows as pivots for command::Laswp. Applying those pivots to
// a matrix moves its row `sources[i]` to row i.
DeviceMatrix upload_swaps(Stream& stream, std::span<const Index> sources);

}  // namespace offblas
