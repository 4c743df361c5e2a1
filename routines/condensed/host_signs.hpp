#pragma once

#include "routines/condensed/host_driver.hpp"
#include "routines/condensed/merge.hpp"

namespace offblas {

// The sign of a vector from LAPACK's divide and conquer follows from where the matrix is cut, which
// `Subproblem` and `Merge` copy, and from two steps whose signs differ between versions of LAPACK.
// These functions ask the host's own routines for those. They run on the calling thread, since a
// routine of the host's may call back into offblas.

// A vector that is deflated in every merge keeps the sign that the QR iteration gave it in its
// leaf. The leading principal components of most data are such vectors.
class HostLeafSigns {
 public:
  HostLeafSigns(const Lapack& lapack, const Condensed& matrix, const Subproblem& leaf);

  // Of the host's right vector whose value is nearest to this one.
  bool is_largest_component_negative(double value) const;

 private:
  struct Vector {
    double value;
    bool is_largest_component_negative;
  };

  std::vector<Vector> vectors_;  // None if the host's routine has failed.
};

// gesdd reduces a wide matrix to a lower bidiagonal one, and rotates its rows until it is upper
// bidiagonal: transpose(matrix) = G * upper. Divide and conquer then works on `upper`.
class RotatedTranspose {
 public:
  RotatedTranspose(const Lapack& lapack, const Condensed& matrix);

  const Condensed& upper() const { return upper_; }

  // vectors = G * vectors, which turns the left vectors of `upper` into the matrix's right ones.
  void rotate_back(Stream& stream, const DeviceMatrix& vectors) const;

 private:
  struct Rotation {
    double cosine, sine;
  };

  Condensed upper_;
  std::vector<Rotation> rotations_;  // Of each row with the next.
};

}  // namespace offblas
