#pragma once

#include <algorithm>

#include "offload/verify/rounding.hpp"

namespace offblas {

// The bounds on rounding errors from which the checks of LAPACK's routines take their thresholds.
// Like LAPACK's test ratios, each is a multiple of the unit roundoff u times a scale of the data.
//
// The usual bound treats rounding errors as independent random numbers (Higham and Mary, "A new
// approach to probabilistic rounding error analysis", 2019). A result beyond it is doubtful, and
// the host computes the call. The possible bound is the worst case, and a result beyond it is
// wrong.
class ErrorBounds {
 public:
  // `order` is the length of the longest sum, in elements.
  ErrorBounds(Precision precision, Index order)
      : roundoff_(unit_roundoff(precision)),
        length_(static_cast<double>(order * parts(precision)) + kShortRun),
        allowance_(is_double(precision) ? std::sqrt(kShortRun) : 1) {}

  // A normal error passes seven standard deviations once in 4e11 times, so a call with 100,000 rows
  // in its equations raises a false alarm less than once in a million.
  static constexpr double kDeviations = 7;

  // The standard deviation of the error of `passes` sums in a row, each of at most `chain` terms,
  // relative to the 2-norm of the terms. One rounding has a relative error of 0.425 u in the root
  // mean square: it is uniform within half a unit in the last place, and the logarithm of the
  // significand is uniform. The partial sums grow like a random walk, so on average their square is
  // half that of the whole sum.
  double deviation(double passes, double chain = INFINITY) const {
    return 0.425 * roundoff_ * std::sqrt(passes * std::min(chain, length_) / 2);
  }

  // The errors of r alike terms add up to r, where independent ones come to the root of r. Double
  // precision has the digits to spare, and so always allows for that within a short run.
  double usual(double passes, double chain = INFINITY) const {
    return allowance_ * kDeviations * deviation(passes, chain);
  }
  double usual_if_errors_add_up(double passes, double chain) const {
    return usual(passes, chain) * std::sqrt(std::min(chain, length_));
  }

  // LAPACK's testers accept an error of 30 n u times the norm. This is the same ratio for errors
  // that grow with the root of n, which leaves room for a few rows whose errors add up.
  double lapack_threshold() const { return allowance_ * 30 * roundoff_ * std::sqrt(length_); }

  // A sum of n terms is off by at most n u times their 1-norm (Higham, "Accuracy and Stability of
  // Numerical Algorithms", section 3.1), which is at most the root of n times their 2-norm. A
  // complex product adds a factor of 2 sqrt(2), and an equation passes through at most six
  // matrices.
  double possible() const {
    return allowance_ * 6 * 2 * std::sqrt(2.0) * roundoff_ * length_ * std::sqrt(length_);
  }

 private:
  // The roundings beside a sum, such as those of its scaling and of the check's own arithmetic,
  // count as this many more terms. It is also the length of the kernels' innermost runs.
  static constexpr double kShortRun = 64;

  double roundoff_, length_, allowance_;
};

}  // namespace offblas
