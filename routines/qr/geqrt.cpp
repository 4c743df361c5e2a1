#include "routines/qr/geqrt.hpp"

#include <random>

namespace offblas {
namespace {

// One block of reflectors in the storage of geqrt.
struct ReflectorBlock {
  ReflectorBlock(const MatrixView& v, const MatrixView& all_t, Range cols)
      : top(v.block({cols, cols}).as_triangle(Structure::unit_triangular, /*lower=*/true)),
        below(v.block({{cols.end, v.rows}, cols})),
        t(all_t.block({{0, cols.size()}, cols})
              .as_triangle(Structure::triangular, /*lower=*/false)) {}

  // The triangle at the top of the block's Householder vectors, their rows below it, and the
  // block's T.
  MatrixView top, below, t;
};

// Forms T = inverse(I + D G) D, where D has tau on its diagonal, and G is the part of V' V above
// the diagonal. Unlike LAPACK's larft, this reads V only once.
template <class Element>
void form_triangle(const ReflectorBlock& block, const MatrixView& tau, const HostBlas& host) {
  const MatrixView& t = block.t;
  const auto set_each = [&](const auto& value_at) {
    for (Index col = 0; col < t.cols; ++col) {
      for (Index row = 0; row <= col; ++row) store<Element>(t, row, col, value_at(row, col));
    }
  };
  set_each([&](Index row, Index col) { return load<Element>(block.top.adjoint(), row, col); });
  host.lapack.call("lauum", 'U', t.rows, t);
  const Structure mirrored = hermitian_structure(t.precision);
  if (block.below.rows > 0)
    host.run(gemm_problem(1, block.below.adjoint(), block.below, 1,
                          t.as_triangle(mirrored, /*lower=*/false)));
  set_each(
      [&](Index row, Index col) { return get<Element>(tau, row, 0) * get<Element>(t, row, col); });
  host.lapack.call("trtri", 'U', 'U', t.rows, t);
  set_each([&](Index row, Index col) {
    return (row == col ? Element{1} : get<Element>(t, row, col)) * get<Element>(tau, col, 0);
  });
}

// Whether T is the triangle that V and the diagonal of T imply, which a caller need not ensure.
// That is so exactly if I - V T V' is unitary, or T + T' = (V T)' (V T). The test applies both
// sides to a random vector x, for which `room` has space.
template <class Element>
bool has_implied_triangle(const ReflectorBlock& block, const MatrixView& room,
                          const HostBlas& host) {
  const Index width = block.t.rows, length = width + block.below.rows;
  const MatrixView x = room.block({{0, width}, {0, 1}}), y = room.block({{0, length}, {1, 2}});
  const MatrixView top = y.row_range({0, width});
  std::minstd_rand random(length);
  std::uniform_real_distribution<double> part(-1, 1);
  fill_matrix(x, [&](Index, Index) { return Scalar{part(random), part(random)}; });
  fill_matrix(y, [&](Index row, Index) { return row < width ? element_at(x, row, 0) : 0; });
  const auto dot = [](const MatrixView& one, const MatrixView& other) {
    double sum = 0;
    for (Index i = 0; i < one.rows; ++i)
      sum +=
          std::real(std::conj(Scalar(get<Element>(one, i, 0))) * Scalar(get<Element>(other, i, 0)));
    return sum;
  };
  host.run(in_place(Operation::triangular_multiply, 1, block.t, top));
  const double wanted = 2 * dot(x, top);
  if (length > width) host.run(gemm_problem(1, block.below, top, 1, y.row_range({width, length})));
  host.run(in_place(Operation::triangular_multiply, 1, block.top, top));
  const double noise =
      16 * unit_roundoff(x.precision) * std::sqrt(static_cast<double>(length) + 64);
  return std::islessequal(std::abs(dot(y, y) - wanted), noise * dot(x, x));
}

}  // namespace

Composition Geqrt::compose(const Parts& parts) const {
  const ScratchMatrix tau(a.precision, t.cols, 1), workspace(a.precision, a.cols, 1);
  run_part(parts, Geqrf{a, {a.col_range({0, t.cols}), tau}, workspace});
  with_element_type(a.precision, [&]<class Element>(Element) {
    for_each_part({0, t.cols}, t.rows, [&](Range cols) {
      form_triangle<Element>({a, t, cols}, tau.row_range(cols), parts.host);
    });
  });
  return {};
}

Composition Gemqrt::compose(const Parts& parts) const {
  const MatrixView& v = product.q.v;
  const ScratchMatrix tau(v.precision, v.cols, 1), workspace(v.precision, c.cols, 1),
      room(v.precision, v.rows, 2);
  bool is_implied = true;
  with_element_type(v.precision, [&]<class Element>(Element) {
    for_each_part({0, v.cols}, t.rows, [&](Range cols) {
      const ReflectorBlock block(v, t, cols);
      is_implied = is_implied && has_implied_triangle<Element>(block, room, parts.host);
      copy_stored(parts.host, block.t.diagonal(), tau.row_range(cols));
    });
  });
  if (!is_implied) return {.declined = Reason::unusual_matrix};
  run_part(parts, Ormqr{{v, tau}, product.is_adjoint, product.is_conjugate, c, workspace});
  return {};
}

}  // namespace offblas
