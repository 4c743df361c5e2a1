#include "routines/nonsymmetric_eigen/quasi_triangle.hpp"

namespace offblas {

std::vector<Range> QuasiTriangle::divide(Range whole, Index size) const {
  std::vector<Range> pieces;
  for (Index begin = whole.begin; begin < whole.end; begin = pieces.back().end)
    pieces.push_back({begin, boundary_from(std::min(whole.end, begin + size))});
  return pieces;
}

Scalar QuasiTriangle::eigenvalue(Index row) const {
  const Range block = block_at(row);
  const Scalar on_diagonal = element_at(matrix, row, row);
  if (block.size() == 1) return on_diagonal;
  const auto root = [&](Index i, Index j) { return std::sqrt(size_of(element_at(matrix, i, j))); };
  const double imaginary = root(block.begin, block.begin + 1) * root(block.begin + 1, block.begin);
  return {on_diagonal.real(), row == block.begin ? imaginary : -imaginary};
}

MatrixView QuasiTriangle::stored() const {
  MatrixView view = matrix.as_triangle(Structure::triangular, /*lower=*/false);
  if (!is_complex(matrix.precision)) view.shape = kHessenberg;
  return view;
}

bool QuasiTriangle::has_separate_blocks() const {
  for (Index row = 1; row < order(); ++row) {
    if (continues_block(row) && continues_block(row + 1)) return false;
  }
  return true;
}

Scalar EigenvalueArrays::at(Precision precision, Index index) const {
  const auto read = [&](In array) {
    return element_at(col_major(precision, array, index + 1, 1, 1), index, 0);
  };
  return is_complex(precision) ? read(values)
                               : Scalar(read(values).real(), read(imaginary_parts).real());
}

void EigenvalueArrays::set(Precision precision, Index index, Scalar value) const {
  const auto write = [&](In array, Scalar part) {
    fill_matrix(col_major(precision, array, index + 1, 1, 1).row_range({index, index + 1}),
                [&](Index, Index) { return part; });
  };
  write(values, value);
  if (!is_complex(precision)) write(imaginary_parts, value.imag());
}

void EigenvalueArrays::store(const QuasiTriangle& t) const {
  for (Index row = 0; row < t.order(); ++row) set(t.matrix.precision, row, t.eigenvalue(row));
}

void copy_reversed_adjoint(const HostBlas& host, const QuasiTriangle& from, const MatrixView& to) {
  copy_stored(host, reversed(from.matrix).transposed(), QuasiTriangle{to}.stored());
  if (!is_complex(to.precision)) return;
  with_element_type(to.precision, [&]<class Element>(Element) {
    for_each_column_in_parallel(host, to, [&](Index col) {
      auto* const column = column_of<Element>(to, col);
      for (Index row = 0; row <= col; ++row) column[row] = conjugate_if(true, column[row]);
    });
  });
}

void copy_with_zeros(const HostBlas& host, const MatrixView& from, const MatrixView& to) {
  MatrixView part = to;
  part.shape = from.shape;
  copy_stored(host, from, part);
  // With both strides zero, every element of the source is the same zero.
  static constexpr Scalar kZero = 0;
  MatrixView zeros = col_major(to.precision, &kZero, to.rows, to.cols, 0);
  zeros.row_stride = 0;
  part.shape = {Structure::triangular, /*lower=*/true, from.shape.diagonal + 1};
  copy_stored(host, zeros, part);
}

}  // namespace offblas
