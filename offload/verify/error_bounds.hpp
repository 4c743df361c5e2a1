#pragma once

#include <algorithm>

#include "offload/verify/rounding.hpp"

namespace offblas {

// The bounds on rounding errors from which the checks of LAPACK's routines take their thresholds.
// Like LAPACK's test ratios, each is a multiple of the unit roundoff u times a scale of the data.
//
// The usual bound treats rounding errors as independent random numbers (Higham and Mary, "A new
// approach to probabilistic rounding error analysis", 2019). A result beyond it is doubtful, and
// the host computes the call. A result beyond the worst-case bound is wrong, and counts as a fault
// of the device.
class ErrorBounds {
 public:
  // `order` is the number of elements in the longest sum of the computation that is checked.
  ErrorBounds(Precision precision, Index order)
      : roundoff_(unit_roundoff(precision)),
        length_(static_cast<double>(order * parts(precision)) + kShortRun),
        allowance_(is_double(precision) ? std::sqrt(kShortRun) : 1) {}

  // The usual bound, in standard deviations of the rounding error. A normally distributed error
  // exceeds seven standard deviations once in 4e11 times, so a call with 100,000 rows in its check
  // equations raises a false alarm less than once in a million.
  static constexpr double kDeviations = 7;

  // The standard deviation of the rounding error after `passes` consecutive summations, each of at
  // most `chain` terms, relative to the 2-norm of the terms. One rounding has a root-mean-square
  // relative error of 0.425 times the unit roundoff, if it is uniform within half a unit in the
  // last place and the logarithm of the significand is uniform. The partial sums grow like a random
  // walk, so on average their square is half that of the whole sum.
  double deviation(double passes, double chain = INFINITY) const {
    return 0.425 * roundoff_ * std::sqrt(passes * std::min(chain, length_) / 2);
  }

  // The relative error that a right result almost never exceeds, if its rounding errors are
  // independent. `passes` and `chain` are as for `deviation`.
  double usual(double passes, double chain = INFINITY) const {
    return allowance_ * kDeviations * deviation(passes, chain);
  }

  // The usual bound for data with many equal terms. The rounding errors of r equal terms add up to
  // r times one error, where independent errors come to only sqrt(r) times.
  double usual_if_errors_add_up(double passes, double chain) const {
    return usual(passes, chain) * std::sqrt(std::min(chain, length_));
  }

  // LAPACK's test programs accept an error of 30 n u times the norm, where u is the unit roundoff.
  // This threshold applies the same factor of 30 to errors that grow with sqrt(n), which leaves
  // room for a few rows whose errors add up.
  double lapack_threshold() const { return allowance_ * 30 * roundoff_ * std::sqrt(length_); }

  // The relative error that rounding cannot exceed. A sum of n terms is off by at most n u times
  // their 1-norm (Higham, "Accuracy and Stability of Numerical Algorithms", section 3.1), which is
  // at most sqrt(n) times their 2-norm. A complex product adds a factor of 2 sqrt(2), and a check
  // equation passes through at most six matrices.
  double worst_case() const {
    return allowance_ * 6 * 2 * std::sqrt(2.0) * roundoff_ * length_ * std::sqrt(length_);
  }

 private:
  // Roundings outside a sum, such as those of its scaling and of the check's own arithmetic, are
  // counted as this many extra terms. The number is also the length of the kernels' innermost runs
  // of additions.
  static constexpr double kShortRun = 64;

  // `roundoff_` is the unit roundoff, and `length_` the number of real terms in the longest sum.
  // `allowance_` widens the bounds in double precision, which has the digits to spare, so that they
  // always allow for errors that add up within one run of kShortRun terms.
  double roundoff_, length_, allowance_;
};

}  // namespace offblas
