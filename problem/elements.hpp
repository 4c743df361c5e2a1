#pragma once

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

template <class Element>
Element load(const MatrixView& view, Index row, Index col) {
  return conjugate_if(view.conjugated, *reinterpret_cast<const Element*>(view.at(row, col)));
}

template <class Element>
void store(const MatrixView& view, Index row, Index col, Element value) {
  *reinterpret_cast<Element*>(view.at(row, col)) = conjugate_if(view.conjugated, value);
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
