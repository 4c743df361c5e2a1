#pragma once

#include "offload/device_blas/stream.hpp"

namespace offblas {

// Uploads the swaps with which command::Laswp brings row `sources[i]` of a matrix to row i.
DeviceMatrix upload_swaps(Stream& stream, std::span<const Index> sources);

}  // namespace offblas
