#pragma once

#include <cstring>

#include "problem/matrix_view.hpp"

namespace offblas {

template <class Element>
Element conjugate_if(bool wanted, Element value) {
  if constexpr (std::is_floating_point_v<Element>) {
    return value;
  } else {
    return wanted ? std::conj(value) : value;
  }
}

// The diagonal of a Hermitian matrix is real, whatever its memory holds.
template <class Element>
Element as_stored_at(const MatrixView& view, Index row, Index col, Element value) {
  if (view.shape.structure == Structure::hermitian && view.shape.side(row, col) == 0)
    return std::real(value);
  return conjugate_if(view.conjugated, value);
}

// Any element, stored or implied.
template <class Element>
Element load(const MatrixView& view, Index row, Index col) {
  const Index side = view.shape.side(row, col);
  if (side == 0 && view.shape.structure == Structure::unit_triangular) return 1;
  if (side < 0) return view.shape.is_mirrored() ? load<Element>(view.mirrored(), row, col) : 0;
  return as_stored_at(view, row, col, *reinterpret_cast<const Element*>(view.at(row, col)));
}

template <class Element>
void store(const MatrixView& view, Index row, Index col, Element value) {
  *reinterpret_cast<Element*>(view.at(row, col)) = as_stored_at(view, row, col, value);
}

// An element of any precision, to be passed by address. A real argument reads its first part.
inline Scalar encode(Scalar value, Precision precision) {
  Scalar storage;
  with_element_type(precision, [&]<class Element>(Element) {
    const auto element = narrow_to<Element>(value);
    std::memcpy(static_cast<void*>(&storage), &element, sizeof element);
  });
  return storage;
}

// Whether a column, which lies in one run, is that of the identity bit for bit.
inline bool is_unit_column(const MatrixView& matrix, Index col) {
  const auto is_zero = [](const std::byte* begin, const std::byte* end) {
    return begin == end || (*begin == std::byte{0} && std::equal(begin + 1, end, begin));
  };
  const Scalar one = encode(1, matrix.precision);
  const std::byte *diagonal = matrix.at(col, col), *top = matrix.at(0, col);
  const Index bytes = element_bytes(matrix.precision);
  return std::memcmp(diagonal, &one, bytes) == 0 && is_zero(top, diagonal) &&
         is_zero(diagonal + bytes, top + matrix.rows * bytes);
}

// A real factor scales each part alone, so an infinite part does not turn its partner into NaN.
template <class Element>
Element scaled(Element factor, Element value) {
  if constexpr (std::is_floating_point_v<Element>) {
    return factor * value;
  } else {
    if (factor.imag() == 0) return factor.real() * value;
    return {factor.real() * value.real() - factor.imag() * value.imag(),
            factor.real() * value.imag() + factor.imag() * value.real()};
  }
}

}  // namespace offblas
