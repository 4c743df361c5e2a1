#pragma once

#include <optional>
#include <span>

namespace offblas {

// A root, kept apart from its nearest pole so that its distances to all poles have every digit.
struct SecularRoot {
  double origin = 0, offset = 0;
};

// The eigenvalues of diag(poles) + rho z z' are the roots of 1 / rho + sum(z² / (poles - x)). The
// poles ascend strictly, rho is positive, and no element of z is negligible.
//
// For singular values the poles are squares. They and a root's origin are then given by their
// square roots, whose differences are exact.
struct SecularEquation {
  std::span<const double> poles, z;
  double rho;
  bool is_squared;

  double distance(double from, double to) const {
    return (to - from) * (is_squared ? to + from : 1);
  }
  double distance(SecularRoot from, double to) const {
    return distance(from.origin, to) - from.offset;
  }

  // In the form in which the poles are given.
  double value_of(SecularRoot root) const;

  // The one above that pole, unless it has failed to converge.
  std::optional<SecularRoot> root(std::size_t pole) const;

  // An element of the z for which these roots are exact. Vectors made from that one are orthogonal,
  // however close the roots are.
  double exact_z(std::span<const SecularRoot> roots, std::size_t pole) const;
};

}  // namespace offblas
