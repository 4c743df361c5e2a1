#pragma once

#include "routines/condensed/uniformity.hpp"

namespace offblas {

// LAPACK's stedc and bdsdc. Returns the ascending eigenvalues or the descending singular values, or
// none if they have failed to converge. A dry run gets zeros.
//
// `vectors` are squares: none, one for eigenvectors, or the right and the left singular vectors.
// The device multiplies up their factors, which the copy threads write as they upload them. The
// vectors get the signs of `driver`, where that has a rule for them. `uniformity` is that of the
// matrix before its reduction.
std::vector<double> diagonalise(Stream& stream, const Condensed& matrix,
                                std::span<const DeviceMatrix> vectors, const Uniformity& uniformity,
                                const HostDriver& driver);

}  // namespace offblas
