#pragma once

#include <cmath>
#include <limits>

#include "heuristics/value_limits.hpp"
#include "problem/elements.hpp"

namespace offblas {

template <class Element>
double size_of(Element value) {
  return std::abs(static_cast<double>(std::real(value))) +
         std::abs(static_cast<double>(std::imag(value)));
}

template <class Element>
using Limits = std::numeric_limits<decltype(std::real(Element{}))>;

// As `load` of a stored element, but without asking for the shape each time.
template <class Element>
Element get(const MatrixView& view, Index row, Index col) {
  return conjugate_if(
      view.conjugated,
      reinterpret_cast<const Element*>(view.data)[row * view.row_stride + col * view.col_stride]);
}

// What rounding may add to an element in an elimination of this order, relative to the matrix.
template <class Element>
double rounding_noise(Index order) {
  return static_cast<double>(std::max<Index>(order, 16)) * Limits<Element>::epsilon();
}

inline bool is_within(Scalar error, double tolerance) {
  return tolerance < 0 || size_of(error) <= tolerance;
}

// A sum of products in double precision, and what bounds its error on either side.
template <class Element>
struct Sum {
  using Wide = std::conditional_t<std::is_floating_point_v<Element>, double, Scalar>;

  Wide value = 0;
  double magnitude = 0;
  double factors = 0;  // A device may flush the other factor of any term to zero.
  Index terms = 0;

  void add(Wide a, Wide b) {
    value += scaled(a, b);
    magnitude += size_of(a) * size_of(b);
    factors += size_of(a) + size_of(b);
    ++terms;
  }

  // Whether no partial sum, scaled or not, can overflow.
  bool is_tame(double scale) const {
    return std::isfinite(scale) && magnitude * std::max(1.0, scale) < Limits<Element>::max() / 4;
  }

  double tolerance(double scale) const {
    if (!is_tame(scale)) return -1;
    const auto roundings = static_cast<double>(4 * terms + 32);
    const double relative = std::expm1(roundings * Limits<Element>::epsilon() / 2);
    const double underflow = 4.0 * Limits<Element>::min() * (factors + magnitude + roundings);
    const double bound = scale * relative * magnitude + std::max(1.0, scale) * underflow;
    return std::isfinite(bound) ? bound : -1;
  }

  bool vanishes() const { return is_within(value, tolerance(1)); }
};

}  // namespace offblas
