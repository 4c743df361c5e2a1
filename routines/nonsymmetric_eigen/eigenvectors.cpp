#include "routines/nonsymmetric_eigen/eigenvectors.hpp"

#include "heuristics/value_limits.hpp"
#include "routines/nonsymmetric_eigen/tile_product.hpp"

namespace offblas {
namespace {

// No component of a vector grows much beyond this fourth root of the largest number. With elements
// of the Schur form below its square, no sum of their products can then overflow.
double largest_component(Precision precision) { return is_double(precision) ? 0x1p256 : 0x1p32; }

// Solves (T - eigenvalue) * x = 0 for all eigenvalues of a column-major Schur form T at once.
template <class Element>
class RightEigenvectors {
 public:
  RightEigenvectors(const Parts& parts, const QuasiTriangle& t, const MatrixView& x)
      : parts_(parts), t_(t), x_(x) {}

  // Computes these rows of all vectors, once the rows below have been subtracted from them.
  void solve(Range rows) const {
    const Index n = t_.order();
    if (rows.size() <= largest_block_for_passes(parts_.host)) return solve_by_tiles(rows);
    const Index middle = t_.boundary_from(rows.begin + rows.size() / 2);
    const Range top{rows.begin, middle}, bottom{middle, rows.end}, cols{middle, n};
    solve(bottom);
    run_part(parts_, gemm_problem(-1, t_.matrix.block({top, bottom}), x_.block({bottom, cols}), 1,
                                  x_.block({top, cols})));
    solve(top);
  }

 private:
  // The vectors are independent of each other, so each thread takes strips of them through all
  // tiles.
  void solve_by_tiles(Range rows) const {
    constexpr Index kStripWidth = 16;
    std::vector<Range> tiles_upwards = t_.divide(rows, kSubstitutionTile);
    std::ranges::reverse(tiles_upwards);
    const std::vector<Range> strips = t_.divide({rows.begin, t_.order()}, kStripWidth);
    const auto solve_strip = [&](Range cols) {
      for (const Range tile : tiles_upwards) {
        if (tile.begin >= cols.end) continue;
        for (Index col = std::max(cols.begin, tile.begin); col < cols.end;
             col = t_.block_at(col).end)
          substitute(Eigenvector<Element>(x_, t_.block_at(col)), t_.block_at(col), tile);
        const Range above{rows.begin, tile.begin};
        subtract_tile_product(1, t_.matrix.block({above, tile}), x_.block({tile, cols}),
                              x_.block({above, cols}));
      }
    };
    const auto solve_some = [&](Range some) {
      for (Index i = some.begin; i < some.end; ++i) solve_strip(strips[i]);
    };
    // Solving for an element takes about as long as copying 256 bytes.
    for_each_range_in_parallel(parts_.host, std::ssize(strips),
                               256 * rows.size() * (t_.order() - rows.begin),
                               std::cref(solve_some));
  }

  // Computes some rows of the vector whose eigenvalue lies in the block `own`. As in LAPACK, a
  // difference of eigenvalues that is below rounding error is replaced by that error.
  void substitute(const Eigenvector<Element>& vector, Range own, Range rows) const {
    const Precision precision = x_.precision;
    const Scalar eigenvalue = t_.eigenvalue(own.begin);
    const double least_pivot = std::max(2 * unit_roundoff(precision) * size_of(eigenvalue),
                                        safe_minimum(precision) * static_cast<double>(t_.order()));
    substitute_upwards<Element>(t_, rows.within({0, own.end}), x_, own, [&](Range block) {
      if (block == own) return begin(vector, own, eigenvalue);
      SmallSystem<Scalar, 2> system{block.size()};
      for (Index i = 0; i < block.size(); ++i) {
        for (Index j = 0; j < block.size(); ++j)
          system.a[i][j] = get<Element>(t_.matrix, block.begin + i, block.begin + j);
        system.a[i][i] -= eigenvalue;
        system.x[i] = vector[block.begin + i];
      }
      solve_without_overflow(system, least_pivot, vector, own.end);
      for (Index i = 0; i < block.size(); ++i) vector.set(block.begin + i, system.x[i]);
    });
  }

  // Sets the components in the eigenvalue's own block, with LAPACK's choice of their phase.
  void begin(const Eigenvector<Element>& vector, Range own, Scalar eigenvalue) const {
    vector.set(own.begin, 1);
    if (own.size() == 1) return;
    const double above = std::real(get<Element>(t_.matrix, own.begin, own.begin + 1)),
                 below = std::real(get<Element>(t_.matrix, own.begin + 1, own.begin));
    const bool is_above_larger = std::abs(above) >= std::abs(below);
    if (!is_above_larger) vector.set(own.begin, -eigenvalue.imag() / below);
    vector.set(own.begin + 1, {0, is_above_larger ? eigenvalue.imag() / above : 1});
  }

  // If the solution would be too large, this scales it and the vector's first `length` components
  // down by the same power of two.
  void solve_without_overflow(SmallSystem<Scalar, 2>& system, double least_pivot,
                              const Eigenvector<Element>& vector, Index length) const {
    const double limit = largest_component(x_.precision);
    const auto largest = [&] { return std::max(size_of(system.x[0]), size_of(system.x[1])); };
    const auto scale_by = [&](int exponent) {
      for (Scalar& value : system.x)
        value = {std::ldexp(value.real(), exponent), std::ldexp(value.imag(), exponent)};
    };
    if (largest() <= least_pivot * limit) {
      system.solve(least_pivot);
      return;
    }
    // A right-hand side near 1 cannot overflow, even with the least pivot.
    const int before = std::ilogb(largest());
    scale_by(-before);
    system.solve(least_pivot);
    const int after = std::ilogb(largest());
    if (before + after <= std::ilogb(limit)) return scale_by(before);
    scale_by(-after);
    vector.scale({0, length}, std::ldexp(1.0, -before - after));
  }

  const Parts& parts_;
  QuasiTriangle t_;
  MatrixView x_;
};

void solve_for_right_vectors(const Parts& parts, const MatrixView& t, const MatrixView& vectors) {
  with_element_type(t.precision, [&]<class Element>(Element) {
    RightEigenvectors<Element>(parts, {t.as_general()}, vectors).solve({0, t.rows});
  });
}

}  // namespace

bool suits_substitution(const QuasiTriangle& t) {
  const Magnitudes elements = magnitudes_of(t.stored());
  return elements.is_finite() &&
         elements.largest < std::pow(largest_component(t.matrix.precision), 2);
}

// The left eigenvectors are the right ones of the reversed adjoint, with their rows and columns
// reversed again. That also gives a conjugate pair the phase that it has in LAPACK.
MatrixView schur_eigenvectors(const Parts& parts, const QuasiTriangle& t, VectorSide side,
                              const MatrixView& vectors) {
  const MatrixView triangle =
      vectors.as_triangle(Structure::triangular, /*lower=*/side == VectorSide::left);
  const ScratchMatrix copy(vectors.precision, t.order(), t.order());
  if (side == VectorSide::left) {
    const ScratchMatrix of_adjoint(vectors.precision, t.order(), t.order());
    copy_reversed_adjoint(parts.host, t, copy);
    solve_for_right_vectors(parts, copy, of_adjoint);
    copy_stored(parts.host, reversed(of_adjoint), triangle);
    return triangle;
  }
  const bool lies_by_columns = t.matrix.row_stride == 1;
  if (!lies_by_columns) copy_stored(parts.host, t.matrix, QuasiTriangle{copy}.stored());
  solve_for_right_vectors(parts, lies_by_columns ? t.matrix : copy, vectors);
  return triangle;
}

Work eigenvector_work(Precision precision, Index order, Index sides) {
  Work all = work_of(priced_back_transformation(precision, order));
  all.flops *= 4.0 / 3 * static_cast<double>(sides);
  // Each pair of blocks makes a small system.
  all.serial_flops = 10 * static_cast<double>(sides * order * order);
  return all;
}

Problem priced_back_transformation(Precision precision, Index order) {
  const MatrixView square = placeholder(precision, order, order);
  return back_transformation(square, square.as_triangle(Structure::triangular, /*lower=*/false));
}

}  // namespace offblas
