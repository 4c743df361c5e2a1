#pragma once

#include "routines/condensed/condensed.hpp"

namespace offblas {

// Computes a few eigenpairs of a tridiagonal matrix by bisection and inverse iteration, as LAPACK's
// stebz and stein do. That takes time in proportion to the matrix's order, whereas divide and
// conquer must find all eigenvalues, and takes time in proportion to the square of the order.

// Whether `count` eigenpairs are few enough for this method. Making the vectors orthogonal takes
// count * count * order flops on one thread.
inline bool are_few_eigenpairs(Index count, Index order) {
  return count <= order / 8 && count * count <= 2 * order;
}

// Finds the eigenvalues at the ascending positions `wanted`. If `vectors` is given, it also uploads
// their eigenvectors to its columns, each with its largest component positive.
//
// The result has an element for every position. An element before `wanted` holds the matrix's
// smallest eigenvalue, and one after it the largest, so the result is sorted and shows the norm.
// The result is empty, and `vectors` is unchanged, if inverse iteration cannot tell the wanted
// vectors apart. A dry run gets zeros.
std::vector<double> few_eigenpairs(Stream& stream, const Condensed& matrix, Range wanted,
                                   const std::optional<DeviceMatrix>& vectors);

}  // namespace offblas
