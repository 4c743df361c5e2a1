#include "routines/steqr.hpp"

#include <algorithm>
#include <cmath>

namespace offblas {
namespace {

// One step on rows `first` to `last`, with the shift of Wilkinson. Each rotation chases the bulge
// one row up.
void ql_step(std::span<double> d, std::span<double> e, std::span<double> vectors, std::size_t first,
             std::size_t last) {
  const std::size_t n = d.size();
  const double half_gap = (d[first + 1] - d[first]) / (2 * e[first]);
  const double shift =
      d[first] - e[first] / (half_gap + std::copysign(std::hypot(half_gap, 1), half_gap));
  double pivot = d[last] - shift, cosine = 1, sine = 1, moved = 0;
  e[last] = 0;
  for (std::size_t i = last; i-- > first;) {
    const double bulge = sine * e[i], coupling = cosine * e[i], length = std::hypot(bulge, pivot);
    if (i + 1 < last) e[i + 1] = length;
    cosine = length > 0 ? pivot / length : 1;
    sine = length > 0 ? bulge / length : 0;
    const double lower = d[i + 1] - moved, slope = (d[i] - lower) * sine + 2 * cosine * coupling;
    moved = sine * slope;
    d[i + 1] = lower + moved;
    pivot = cosine * slope - coupling;
    for (std::size_t at = i * n; at < (i + 1) * n; ++at) {
      const double left = vectors[at], right = vectors[at + n];
      vectors[at] = cosine * left - sine * right;
      vectors[at + n] = sine * left + cosine * right;
    }
  }
  d[first] -= moved;
  e[first] = pivot;
}

}  // namespace

bool steqr(std::span<double> diagonal, std::span<double> beside, std::span<double> vectors) {
  const std::size_t n = diagonal.size();
  for (std::size_t at = 0; at < n * n; ++at) vectors[at] = at % (n + 1) == 0 ? 1 : 0;
  const auto is_negligible = [&](std::size_t i) {
    constexpr double kFarBelowRounding = 0x1p-200;
    return std::abs(beside[i]) <=
           0x1p-53 * std::sqrt(std::abs(diagonal[i] * diagonal[i + 1])) + kFarBelowRounding;
  };
  for (std::size_t first = 0, steps = 0; first + 1 < n;) {
    std::size_t last = first;
    while (last + 1 < n && !is_negligible(last)) ++last;
    if (last == first) {
      ++first;
    } else if (++steps > 30 * n) {
      return false;
    } else {
      ql_step(diagonal, beside, vectors, first, last);
    }
  }
  for (std::size_t col = 0; col < n; ++col) {
    const std::size_t least = std::ranges::min_element(diagonal.subspan(col)) - diagonal.begin();
    if (least == col) continue;
    std::swap(diagonal[col], diagonal[least]);
    std::ranges::swap_ranges(vectors.subspan(col * n, n), vectors.subspan(least * n, n));
  }
  return true;
}

}  // namespace offblas
