#pragma once

#include "routines/condensed/condensed.hpp"

namespace offblas {

// LAPACK's stedc and bdsdc. Returns the ascending eigenvalues or the descending singular values, or
// none if they have failed to converge. A dry run gets zeros.
//
// `vectors` are squares: none, one for eigenvectors, or the right and the left singular vectors.
// The device multiplies up their factors, which the copy threads write as they upload them.
std::vector<double> diagonalise(Stream& stream, const Condensed& matrix,
                                std::span<const DeviceMatrix> vectors);

}  // namespace offblas
