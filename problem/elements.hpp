#pragma once

#include <cstring>

#include "problem/matrix_view.hpp"

namespace offblas {

// Returns the complex conjugate if `wanted`. Unlike std::conj, it leaves a real number's type real.
template <class Element>
Element conjugate_if(bool wanted, Element value) {
  if constexpr (std::is_floating_point_v<Element>) {
    return value;
  } else {
    return wanted ? std::conj(value) : value;
  }
}

// Converts between an element's value in memory and its value in the view, in either direction. It
// applies the view's conjugation, and drops the imaginary part on the diagonal of a Hermitian
// matrix, which BLAS takes as zero whatever the memory holds.
template <class Element>
Element apply_view_flags(const MatrixView& view, Index row, Index col, Element value) {
  if (view.shape.structure == Structure::hermitian && view.shape.side(row, col) == 0)
    return std::real(value);
  return conjugate_if(view.conjugated, value);
}

// Reads element (row, col) of a view, even one that is not stored: the ones of a unit diagonal, the
// zeros outside a triangle, or the other half of a symmetric or Hermitian matrix.
template <class Element>
Element load(const MatrixView& view, Index row, Index col) {
  const Index side = view.shape.side(row, col);
  if (side == 0 && view.shape.structure == Structure::unit_triangular) return 1;
  if (side < 0) return view.shape.is_mirrored() ? load<Element>(view.mirrored(), row, col) : 0;
  return apply_view_flags(view, row, col, *reinterpret_cast<const Element*>(view.at(row, col)));
}

// Writes element (row, col) of a view, which must be an element that the view stores.
template <class Element>
void store(const MatrixView& view, Index row, Index col, Element value) {
  *reinterpret_cast<Element*>(view.at(row, col)) = apply_view_flags(view, row, col, value);
}

// Sets each element of a general matrix to `value_at(row, col)`, which may be real or complex and
// is rounded to the matrix's precision. The elements are visited column by column.
void fill_matrix(const MatrixView& matrix, const auto& value_at) {
  with_element_type(matrix.precision, [&]<class Element>(Element) {
    for (Index col = 0; col < matrix.cols; ++col) {
      for (Index row = 0; row < matrix.rows; ++row)
        store(matrix, row, col, narrow_to<Element>(value_at(row, col)));
    }
  });
}

// Returns 16 bytes that begin with `value` in the binary format of `precision`, so that their
// address can be passed to BLAS as alpha or beta. The result is only storage, and has no meaning as
// a Scalar. A routine that expects a real, such as herk, reads just the real part.
inline Scalar encode(Scalar value, Precision precision) {
  Scalar storage;
  with_element_type(precision, [&]<class Element>(Element) {
    const auto element = narrow_to<Element>(value);
    std::memcpy(static_cast<void*>(&storage), &element, sizeof element);
  });
  return storage;
}

// Whether column `col` equals that column of the identity matrix bit for bit, so that -0.0 does not
// count as zero. The elements of the column must be contiguous in memory.
inline bool is_unit_column(const MatrixView& matrix, Index col) {
  // A range of bytes is all zeros if its first byte is zero and each byte equals the one before.
  const auto is_zero = [](const std::byte* begin, const std::byte* end) {
    return begin == end || (*begin == std::byte{0} && std::equal(begin + 1, end, begin));
  };
  const Scalar one = encode(1, matrix.precision);
  const std::byte *diagonal = matrix.at(col, col), *top = matrix.at(0, col);
  const Index bytes = element_bytes(matrix.precision);
  return std::memcmp(diagonal, &one, bytes) == 0 && is_zero(top, diagonal) &&
         is_zero(diagonal + bytes, top + matrix.rows * bytes);
}

// Returns factor * value. A complex factor whose imaginary part is zero multiplies the two parts of
// `value` separately, so that an infinity in one part does not make the other NaN (0 * Inf).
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
