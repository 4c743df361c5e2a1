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

struct FewEigenpairs {
  // Finds the eigenvalues at the ascending positions `wanted`, and their vectors if `has_vectors`.
  static FewEigenpairs of(Stream& stream, const Condensed& matrix, Range wanted, bool has_vectors);

  void upload(Stream& stream, const DeviceMatrix& to) const;
  // Throws DeviceFault unless `arrived`, as it was read from the device, equals the vectors.
  void expect_intact(const MatrixView& arrived) const;

  // This has an element for every position. An element before the wanted ones holds the matrix's
  // smallest eigenvalue, and one after them the largest, so the values are sorted and show the
  // norm. It is empty if inverse iteration cannot tell the wanted vectors apart. A dry run gets
  // zeros.
  std::vector<double> values{};
  // The wanted vectors, each with its largest component positive. An upload shares ownership of
  // them, because after a device fault it may outlast this object.
  std::shared_ptr<const std::vector<std::vector<double>>> vectors{};
};

}  // namespace offblas
