#include "offload/verify/solve_check.hpp"

#include "offload/verify/bounded_sum.hpp"

namespace offblas {

Elements elements_of(const MatrixView& matrix) {
  return [matrix](Index row, Index col) {
    return with_element_type(matrix.precision, [&]<class Element>(Element) {
      return Scalar(load<Element>(matrix, row, col));
    });
  };
}

bool solves(const Sample& triangle_rows, const Elements& solution, const Elements& right_sides,
            Index cols) {
  const Lines& lines = triangle_rows.lines;
  const MatrixView& values = triangle_rows.values;
  const Shape& shape = triangle_rows.shape;
  return with_element_type(values.precision, [&]<class Element>(Element) {
    for (Index i = 0; i < lines.count; ++i) {
      const Index row = lines[i];
      const Range stored = shape.transposed().stored_rows({0, values.cols}, row);
      for (Index col = 0; col < cols; ++col) {
        Sum<Element> residual;
        residual.add(-1, narrow_to<Element>(right_sides(row, col)));
        if (shape.structure == Structure::unit_triangular)
          residual.add(1, narrow_to<Element>(solution(row, col)));
        for (Index k = stored.begin; k < stored.end; ++k)
          residual.add(load<Element>(values, i, k), narrow_to<Element>(solution(k, col)));
        if (!residual.vanishes()) return false;
      }
    }
    return true;
  });
}

}  // namespace offblas
