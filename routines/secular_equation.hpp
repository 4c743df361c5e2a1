#pragma once

#include <optional>
#include <span>

namespace offblas {

// An eigenvalue, kept apart from its nearest pole so that its distances to all poles have every
// digit.
struct SecularRoot {
  double origin = 0, offset = 0;

  double value() const { return origin + offset; }
  double up_to(double pole) const { return (pole - origin) - offset; }
};

// The eigenvalues of diag(poles) + rho z z' are the roots of 1 / rho + sum(z² / (poles - x)). The
// poles ascend strictly, rho is positive, and no element of z is negligible.
struct SecularEquation {
  std::span<const double> poles, z;
  double rho;

  // The one above that pole, unless it has failed to converge.
  std::optional<SecularRoot> root(std::size_t pole) const;

  // Up to a common factor, an element of the z for which these roots are exact. Eigenvectors made
  // from that one are orthogonal, however close the roots are.
  double exact_z(std::span<const SecularRoot> roots, std::size_t pole) const;
};

}  // namespace offblas
