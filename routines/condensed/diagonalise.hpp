#pragma once

#include "routines/condensed/uniformity.hpp"

namespace offblas {

// Diagonalises a tridiagonal or bidiagonal matrix by divide and conquer, as LAPACK's stedc and
// bdsdc do. Returns the eigenvalues in ascending order or the singular values in descending order,
// or an empty vector if the method fails to converge. A dry run gets zeros.
//
// `vectors` are the square device matrices that receive the vectors: none, one for eigenvectors, or
// two for the right and then the left singular vectors. Each merge of two halves multiplies them by
// a matrix, which host threads generate straight into the upload. The vectors get the signs that
// the host's `driver` would give them, if its method has a rule for signs. `uniformity` describes
// the dense matrix from before its reduction.
std::vector<double> diagonalise(Stream& stream, const Condensed& matrix,
                                std::span<const DeviceMatrix> vectors, const Uniformity& uniformity,
                                const HostDriver& driver);

}  // namespace offblas
