#pragma once

#include "host/lapack.hpp"

namespace offblas {

// The driver that the program has called, as the host's LAPACK would run it. offblas solves every
// condensed matrix by divide and conquer, but it owes the caller the accuracy and the signs of the
// method that this driver uses.
struct HostDriver {
  enum class Method {
    divide_and_conquer,  // syevd, sygvd, gesdd and gelsd.
    qr_iteration,        // syev, sygv and gesvd. Their vectors' signs follow no rule.
    inverse_iteration,   // syevx, and syevr's relatively robust representations.
  };

  // LAPACK's divide and conquer leaves blocks of up to this order to the QR iteration.
  static constexpr Index kLargestLeaf = 25;

  // Whether the method finds even the tiny components of a vector to nearly all their digits.
  // Divide and conquer gets them right only to a rounding of the largest component.
  bool keeps_tiny_components() const { return method != Method::divide_and_conquer; }

  // Whether the signs of the vectors are to be those of the host's divide and conquer.
  bool lends_signs() const { return method == Method::divide_and_conquer && lapack != nullptr; }

  Method method = Method::divide_and_conquer;
  const Lapack* lapack = nullptr;  // Null where no program has called, as in a calibration.
};

}  // namespace offblas
