#pragma once

#include <cmath>

#include "problem/matrix_view.hpp"

namespace offblas {

// The range of some real numbers' absolute values, to six digits. A complex number counts as two.
struct Magnitudes {
  double smallest = INFINITY;  // Other than zero.
  double largest = 0;          // Of the finite ones.
  bool has_infinity = false, has_nan = false;

  bool is_finite() const { return !has_infinity && !has_nan; }

  void merge(const Magnitudes& other) {
    smallest = std::min(smallest, other.smallest);
    largest = std::max(largest, other.largest);
    has_infinity |= other.has_infinity;
    has_nan |= other.has_nan;
  }
};

// Loops compare keys, which is quicker than comparing numbers and raises no flag. A real's key is
// its upper 32 bits without the sign, and is zero only for zero.
struct KeyRange {
  std::uint32_t below_smallest = UINT32_MAX;  // One less than the key, so that zero wraps round.
  std::uint32_t largest = 0;

  // With NaN or Inf among the keys, it does not know the largest finite value.
  Magnitudes as_magnitudes(Precision precision) const;
};

constexpr std::uint32_t key_of_infinity(Precision precision) {
  return is_double(precision) ? 0x7ff00000 : 0x7f800000;
}

Magnitudes magnitudes_of(const std::byte* reals, std::size_t bytes, Precision precision);

// Of the stored elements.
Magnitudes magnitudes_of(const MatrixView& view);

}  // namespace offblas
