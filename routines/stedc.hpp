#pragma once

#include "offload/device_blas/stream.hpp"
#include "routines/divide_and_conquer.hpp"

namespace offblas {

// The ascending eigenvalues of a matrix whose norm is not far above 1, or none if they have failed
// to converge. If there is a place for `vectors`, the device multiplies up their factors, which the
// copy threads write as they upload them. A dry run has no matrix, and gets no values.
std::vector<double> stedc(Stream& stream, Index order, const Tridiagonal& matrix,
                          const std::optional<DeviceMatrix>& vectors);

}  // namespace offblas
