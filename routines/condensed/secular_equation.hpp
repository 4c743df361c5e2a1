#pragma once

#include <optional>
#include <span>

namespace offblas {

// A root of the secular equation, stored as its nearest pole (`origin`) and its `offset` from that
// pole. In this form its distance to every pole can be computed without cancellation.
struct SecularRoot {
  double origin = 0, offset = 0;
};

// The secular equation of divide and conquer: the eigenvalues of diag(poles) + rho z z' are the
// roots x of 1 / rho + sum(z² / (poles - x)). The poles must ascend strictly, rho must be positive,
// and no element of z may be negligible.
//
// For singular values (`is_squared`), the poles of the equation are the squares of the numbers in
// `poles`, and a root's `origin` is likewise given unsquared, because differences of the unsquared
// numbers are exact.
struct SecularEquation {
  std::span<const double> poles, z;
  double rho;
  bool is_squared;

  // Returns to - from, or to² - from² if `is_squared`.
  double distance(double from, double to) const {
    return (to - from) * (is_squared ? to + from : 1);
  }
  double distance(SecularRoot from, double to) const {
    return distance(from.origin, to) - from.offset;
  }

  // Converts a root into an eigenvalue, or into a singular value (its square root) if `is_squared`.
  double value_of(SecularRoot root) const;

  // Finds the root that lies just above the pole with this index. Returns nullopt if the iteration
  // does not converge.
  std::optional<SecularRoot> root(std::size_t pole) const;

  // Returns element `pole` of the vector z for which the computed `roots` are the exact roots.
  // Eigenvectors built from that z are orthogonal however close the roots are, which is not so with
  // the original z.
  double exact_z(std::span<const SecularRoot> roots, std::size_t pole) const;
};

}  // namespace offblas
