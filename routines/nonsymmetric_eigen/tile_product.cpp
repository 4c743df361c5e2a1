#include "routines/nonsymmetric_eigen/tile_product.hpp"

#include "routines/nonsymmetric_eigen/quasi_triangle.hpp"
#include "system/vectorised.hpp"

namespace offblas {
namespace {

template <class Element>
struct TileProduct {
  // The columns of `a` and of `c` that one loop over the rows takes. The compiler vectorises that
  // loop, and keeps the elements of `b` in registers.
  static constexpr int kGroup = std::is_floating_point_v<Element> ? 4 : 2;

  template <int kDepth, int kCols>
  void subtract_group(Index first, Index col) const {
    std::array<std::array<Element, kDepth>, kCols> factors;
    for (int j = 0; j < kCols; ++j) {
      for (int k = 0; k < kDepth; ++k)
        factors[j][k] =
            static_cast<RealOf<Element>>(sign) * column_of<Element>(b, col + j)[first + k];
    }
    const Element* from = column_of<Element>(a, first);
    auto* to = column_of<Element>(c, col);
    const Index rows = c.rows, from_stride = a.col_stride, to_stride = c.col_stride;
#pragma GCC ivdep
    for (Index row = 0; row < rows; ++row) {
      for (int j = 0; j < kCols; ++j) {
        Element sum{};
        for (int k = 0; k < kDepth; ++k)
          sum += plain_product(factors[j][k], from[row + k * from_stride]);
        to[row + j * to_stride] -= sum;
      }
    }
  }

  template <int kDepth>
  void subtract_columns_of_a(Index first) const {
    Index col = 0;
    for (; col + kGroup <= c.cols; col += kGroup) subtract_group<kDepth, kGroup>(first, col);
    for (; col < c.cols; ++col) subtract_group<kDepth, 1>(first, col);
  }

  void subtract_all() const {
    Index first = 0;
    for (; first + kGroup <= a.cols; first += kGroup) subtract_columns_of_a<kGroup>(first);
    for (; first < a.cols; ++first) subtract_columns_of_a<1>(first);
  }

  double sign;
  const MatrixView &a, &b, &c;
};

}  // namespace

void subtract_tile_product(double sign, const MatrixView& a, const MatrixView& b,
                           const MatrixView& c) {
  if (c.size() == 0) return;
  with_element_type(c.precision, [&]<class Element>(Element) {
    with_widest_simd([&](auto /*width*/) { TileProduct<Element>{sign, a, b, c}.subtract_all(); });
  });
}

}  // namespace offblas
