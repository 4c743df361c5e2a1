#pragma once

#include <cmath>
#include <limits>

#include "problem/elements.hpp"

namespace offblas {

// The real type of a matrix element: float or double, for real and complex elements alike.
template <class Element>
using RealOf = decltype(std::real(Element{}));

template <class Element>
using Limits = std::numeric_limits<RealOf<Element>>;

// A real type with more digits than `Element`, and enough range for any sum of products of such
// elements: double for single precision, and long double for double precision.
template <class Element>
using WideReal = std::conditional_t<sizeof(RealOf<Element>) == sizeof(float), double, long double>;

// The extended-precision counterpart of `Element`, which is complex if `Element` is.
template <class Element>
using Wide = std::conditional_t<std::is_floating_point_v<Element>, WideReal<Element>,
                                std::complex<WideReal<Element>>>;

// |real part| + |imaginary part|: LAPACK's CABS1, a measure of size that needs no square root.
template <class Number>
auto size_of(Number value) {
  return std::abs(std::real(value)) + std::abs(std::imag(value));
}

template <class Number>
bool is_finite(Number value) {
  return std::isfinite(std::real(value)) && std::isfinite(std::imag(value));
}

// Reads an element that the matrix actually stores, conjugated if the view says so. This is quicker
// than `load`, because it ignores any triangular or symmetric structure.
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

// Calls `visit(row, col, value)` for every element of a block, in memory order. The elements that a
// triangular or symmetric matrix does not store are included, with their implied values.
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

// Whether every element of a column vector has an imaginary part of exactly zero. Cholesky and QR
// promise such a diagonal, and a residual check could not see a tiny imaginary part.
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

// The largest absolute error of one underflow, which is the smallest subnormal number.
inline long double underflow_loss(Precision precision) {
  return is_double(precision) ? 0x1p-1074L : 0x1p-149L;
}

// The error that rounding may add to an element during the elimination of a matrix of this order,
// relative to the size of the matrix's elements.
inline double rounding_noise(Precision precision, Index order) {
  return static_cast<double>(std::max<Index>(order, 16)) * 2 * unit_roundoff(precision);
}

}  // namespace offblas
