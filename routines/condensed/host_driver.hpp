#pragma once

#include "host/lapack.hpp"

namespace offblas {

// Describes the eigenvalue or SVD driver that the program has called, as the host's LAPACK would
// run it. offblas solves every tridiagonal or bidiagonal matrix by divide and conquer, but its
// results must match the accuracy and the vectors' signs of the method that the called driver uses.
struct HostDriver {
  enum class Method {
    divide_and_conquer,  // syevd, sygvd, gesdd and gelsd.
    qr_iteration,        // syev, sygv and gesvd. Their vectors' signs follow no rule.
    inverse_iteration,   // syevx, and syevr's relatively robust representations.
  };

  // LAPACK's divide and conquer stops halving at blocks of up to this order (its SMLSIZ), and
  // solves those by the QR iteration.
  static constexpr Index kLargestLeaf = 25;

  // Whether the driver's method computes even the tiny components of a vector to nearly full
  // relative accuracy. Divide and conquer gets them right only to one rounding of the largest
  // component.
  bool keeps_tiny_components() const { return method != Method::divide_and_conquer; }

  // Whether the vectors must get the same signs as from the host LAPACK's divide and conquer.
  bool must_match_signs() const {
    return method == Method::divide_and_conquer && lapack != nullptr;
  }

  Method method = Method::divide_and_conquer;
  // The host's LAPACK. Null when offblas runs the routine for itself, as in a calibration.
  const Lapack* lapack = nullptr;
};

}  // namespace offblas
