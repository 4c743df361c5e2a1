#pragma once

#include <cmath>
#include <limits>

#include "problem/elements.hpp"

namespace offblas {

template <class Element>
using RealOf = decltype(std::real(Element{}));

template <class Element>
using Limits = std::numeric_limits<RealOf<Element>>;

// Holds any sum of products of elements, and more digits than they have.
template <class Element>
using WideReal = std::conditional_t<sizeof(RealOf<Element>) == sizeof(float), double, long double>;

template <class Element>
using Wide = std::conditional_t<std::is_floating_point_v<Element>, WideReal<Element>,
                                std::complex<WideReal<Element>>>;

// LAPACK's measure of a complex number, which needs no root.
template <class Number>
auto size_of(Number value) {
  return std::abs(std::real(value)) + std::abs(std::imag(value));
}

template <class Number>
bool is_finite(Number value) {
  return std::isfinite(std::real(value)) && std::isfinite(std::imag(value));
}

// As `load` of a stored element, but without asking for the shape each time.
template <class Element>
Element get(const MatrixView& view, Index row, Index col) {
  return conjugate_if(
      view.conjugated,
      reinterpret_cast<const Element*>(view.data)[row * view.row_stride + col * view.col_stride]);
}

// A stored element of a matrix of any precision, as a double-precision complex number.
inline Scalar element_at(const MatrixView& view, Index row, Index col) {
  return with_element_type(
      view.precision, [&]<class Element>(Element) { return Scalar(get<Element>(view, row, col)); });
}

// Visits every element of a block, stored or implied, in the order of the memory.
template <class Element, class Visitor>
void for_each_element(const MatrixView& matrix, const Block& block, Visitor visit) {
  const auto walk = [&](auto element_at) {
    const bool by_columns = matrix.lies_by_columns();
    const auto [along, lines] = by_columns ? block : block.transposed();
    for (Index line = lines.begin; line < lines.end; ++line) {
      for (Index at = along.begin; at < along.end; ++at) {
        const Index row = by_columns ? at : line, col = by_columns ? line : at;
        visit(row, col, element_at(row, col));
      }
    }
  };
  if (matrix.shape.is_general()) {
    walk([&](Index row, Index col) { return get<Element>(matrix, row, col); });
  } else {
    walk([&](Index row, Index col) { return load<Element>(matrix, row, col); });
  }
}

// Cholesky and QR promise a diagonal that is exactly real, which no residual can show.
inline bool is_real(const MatrixView& vector) {
  for (Index row = 0; row < vector.rows; ++row) {
    if (element_at(vector, row, 0).imag() != 0) return false;
  }
  return true;
}

// The largest relative error of one rounding.
inline double unit_roundoff(Precision precision) {
  return is_double(precision) ? 0x1p-53 : 0x1p-24;
}

// The most that an underflow loses.
inline long double underflow_loss(Precision precision) {
  return is_double(precision) ? 0x1p-1074L : 0x1p-149L;
}

// What rounding may add to an element in an elimination of this order, relative to the matrix.
inline double rounding_noise(Precision precision, Index order) {
  return static_cast<double>(std::max<Index>(order, 16)) * 2 * unit_roundoff(precision);
}

}  // namespace offblas
