#pragma once

#include "routines/condensed/host_driver.hpp"
#include "routines/condensed/merge.hpp"

namespace offblas {

// offblas gives eigenvectors and singular vectors the signs that the host LAPACK's divide and
// conquer would. Those signs depend on where the matrix is halved, which `Subproblem` and `Merge`
// imitate, and on two steps that differ between versions of LAPACK. The two classes here get the
// signs of those steps from the host's own routines. Both must run on the calling thread, because a
// host routine may call back into offblas.

// The signs that the host's QR iteration (steqr or lasdq) gives to the vectors of one leaf of
// divide and conquer. A vector that is deflated in every merge keeps that sign to the end. The
// leading principal components of most data sets are such vectors.
class HostLeafSigns {
 public:
  HostLeafSigns(const Lapack& lapack, const Condensed& matrix, const Subproblem& leaf);

  // Whether the largest component is negative in the host's eigenvector, or right singular vector,
  // whose value is nearest to `value`.
  bool is_largest_component_negative(double value) const;

 private:
  struct Vector {
    double value;
    bool is_largest_component_negative;
  };

  // One entry for each vector of the leaf. Empty if the host's routine has failed.
  std::vector<Vector> vectors_;
};

// Imitates a step of LAPACK's gesdd that affects the signs of the vectors. gesdd reduces a wide
// matrix to a lower bidiagonal one, the transpose of `matrix`, and makes that upper bidiagonal by
// Givens rotations G of its rows: transpose(matrix) = G * upper. Divide and conquer then works on
// `upper`.
class RotatedTranspose {
 public:
  RotatedTranspose(const Lapack& lapack, const Condensed& matrix);

  const Condensed& upper() const { return upper_; }

  // Computes vectors = G * vectors on the device, which turns the left singular vectors of `upper`
  // into the right singular vectors of the original bidiagonal matrix.
  void rotate_back(Stream& stream, const DeviceMatrix& vectors) const;

 private:
  struct Rotation {
    double cosine, sine;
  };

  Condensed upper_;
  // Rotation i acts on the rows i and i + 1.
  std::vector<Rotation> rotations_;
};

}  // namespace offblas
