#pragma once

#include <cmath>

#include "problem/matrix_view.hpp"

namespace offblas {

// The range of the absolute values in a set of real numbers, accurate to about six digits, and
// whether the set holds Inf or NaN. A complex number counts as two real numbers.
struct Magnitudes {
  double smallest = INFINITY;  // The smallest absolute value that is not zero.
  double largest = 0;          // The largest absolute value that is finite.
  bool has_infinity = false, has_nan = false;

  bool is_finite() const { return !has_infinity && !has_nan; }

  void merge(const Magnitudes& other) {
    smallest = std::min(smallest, other.smallest);
    largest = std::max(largest, other.largest);
    has_infinity |= other.has_infinity;
    has_nan |= other.has_nan;
  }
};

// The smallest and largest magnitude seen by a scanning loop, held as integer keys. The key of a
// float or double is its upper 32 bits without the sign, and is zero only for the number zero. Keys
// are ordered like absolute values, but compare faster and raise no floating-point exception.
struct KeyRange {
  // The smallest key minus one. The subtraction wraps a zero key round to UINT32_MAX, so that zeros
  // never win the minimum.
  std::uint32_t below_smallest = UINT32_MAX;
  std::uint32_t largest = 0;

  // Converts the two keys to numbers. If `largest` is the key of Inf or NaN, the largest finite
  // value is unknown, and a value near the overflow threshold stands in for it.
  Magnitudes as_magnitudes(Precision precision) const;
};

// The upper 32 bits of +Inf. Finite numbers have smaller keys (see KeyRange), and NaNs larger ones.
constexpr std::uint32_t key_of_infinity(Precision precision) {
  return is_double(precision) ? 0x7ff00000 : 0x7f800000;
}

// The range of absolute values in `bytes` bytes of contiguous elements.
Magnitudes magnitudes_of(const std::byte* reals, std::size_t bytes, Precision precision);

// The range of absolute values among the elements that a view stores.
Magnitudes magnitudes_of(const MatrixView& view);

}  // namespace offblas
