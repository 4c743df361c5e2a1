#include "routines/nonsymmetric_eigen/trsyl.hpp"

#include <atomic>

#include "heuristics/value_limits.hpp"
#include "routines/nonsymmetric_eigen/tile_product.hpp"

namespace offblas {
namespace {

// Solves A * X + sign * X * B = C in place, for column-major Schur forms A and B. An element of X
// depends on those below it in its column, and on those to the left of it in its row.
template <class Element>
struct SylvesterSolver {
  // Solves for a block of X, once all elements outside the block have been subtracted from it.
  void solve(const Block& block) {
    const auto [rows, cols] = block;
    if (std::max(rows.size(), cols.size()) <= largest_block_for_passes(parts.host))
      return solve_by_tiles(block);
    const bool halves_rows = rows.size() >= cols.size();
    const Index middle = halves_rows ? a.boundary_from(rows.begin + rows.size() / 2)
                                     : b.boundary_from(cols.begin + cols.size() / 2);
    const Block second =
        halves_rows ? Block{{rows.begin, middle}, cols} : Block{rows, {middle, cols.end}};
    solve(halves_rows ? Block{{middle, rows.end}, cols} : Block{rows, {cols.begin, middle}});
    subtract_known(second, block,
                   [&](double factor, const auto& left, const auto& right, const auto& from) {
                     if (left.cols > 0)
                       run_part(parts, gemm_problem(-factor, left, right, 1, from));
                   });
    solve(second);
  }

  // Subtracts from a block the terms of all elements of `outer` below it and to the left of it.
  void subtract_known(const Block& block, const Block& outer, const auto& subtract_product) const {
    const Range below{block.rows.end, outer.rows.end}, before{outer.cols.begin, block.cols.begin};
    subtract_product(1, a.matrix.block({block.rows, below}), x.block({below, block.cols}),
                     x.block(block));
    subtract_product(sign, x.block({block.rows, before}), b.matrix.block({before, block.cols}),
                     x.block(block));
  }

  // The tiles at the same distance from the bottom left corner are independent of each other.
  void solve_by_tiles(const Block& block) {
    const std::vector<Range> rows = a.divide(block.rows, kSubstitutionTile),
                             cols = b.divide(block.cols, kSubstitutionTile);
    const Index down = std::ssize(rows), across = std::ssize(cols);
    for (Index distance = 0; distance < down + across - 1 && !is_perturbed; ++distance) {
      const Range wave = Range{distance - down + 1, distance + 1}.within({0, across});
      const auto solve_some = [&](Range some) {
        for (Index col = wave.begin + some.begin; col < wave.begin + some.end; ++col) {
          const Block tile{rows[down - 1 - distance + col], cols[col]};
          subtract_known(tile, block, subtract_tile_product);
          solve_tile(tile);
        }
      };
      // Each tile is worth a thread: it takes as long as a pass over a few megabytes.
      for_each_range_in_parallel(parts.host, wave.size(), wave.size() << 21, std::cref(solve_some));
    }
  }

  void solve_tile(const Block& tile) {
    for (Range cols{tile.cols.begin, tile.cols.begin}; cols.end < tile.cols.end;) {
      cols = b.block_at(cols.end);
      for (Index col = cols.begin; col < cols.end; ++col) {
        for (Index known = tile.cols.begin; known < cols.begin; ++known) {
          subtract_multiple(static_cast<RealOf<Element>>(sign) * get<Element>(b.matrix, known, col),
                            column_of<Element>(x, known), tile.rows, column_of<Element>(x, col));
        }
      }
      substitute_upwards<Element>(a, tile.rows, x, cols, [&](Range rows) {
        solve_diagonal_blocks({rows, cols});
      });
    }
  }

  // Solves the equation of one diagonal block of A and one of B, which has up to four unknowns.
  void solve_diagonal_blocks(const Block& block) {
    constexpr bool kIsReal = std::is_floating_point_v<Element>;
    using Value = std::conditional_t<kIsReal, double, Scalar>;
    const auto [rows, cols] = block;
    SmallSystem<Value, kIsReal ? 4 : 2> system{block.size()};
    const auto unknown = [&](Index row, Index col) {
      return row - block.rows.begin + (col - block.cols.begin) * block.rows.size();
    };
    for (Index col = cols.begin; col < cols.end; ++col) {
      for (Index row = rows.begin; row < rows.end; ++row) {
        auto& equation = system.a[unknown(row, col)];
        for (Index k = rows.begin; k < rows.end; ++k)
          equation[unknown(k, col)] += Value(get<Element>(a.matrix, row, k));
        for (Index k = cols.begin; k < cols.end; ++k)
          equation[unknown(row, k)] += sign * Value(get<Element>(b.matrix, k, col));
        system.x[unknown(row, col)] = get<Element>(x, row, col);
      }
    }
    if (system.solve(least_pivot)) is_perturbed = true;
    for (Index col = cols.begin; col < cols.end; ++col) {
      for (Index row = rows.begin; row < rows.end; ++row)
        column_of<Element>(x, col)[row] = static_cast<Element>(system.x[unknown(row, col)]);
    }
  }

  const Parts& parts;
  QuasiTriangle a, b;
  MatrixView x;
  double sign, least_pivot;
  std::atomic<bool> is_perturbed = false;
};

// Returns op(t) as a column-major upper Schur form. An adjoint is reversed for that.
QuasiTriangle as_upper(const HostBlas& host, const QuasiTriangle& t, bool is_adjoint,
                       const MatrixView& room) {
  if (!is_adjoint && t.matrix.row_stride == 1) return t;
  if (is_adjoint) {
    copy_reversed_adjoint(host, t, room);
  } else {
    copy_stored(host, t.matrix, QuasiTriangle{room}.stored());
  }
  return {room};
}

}  // namespace

// The price is that of this routine's own form on the host, which a large call always gets.
std::array<Work, 1> Trsyl::work() const {
  const auto m = static_cast<double>(c.rows), n = static_cast<double>(c.cols);
  return {Work{.precision = c.precision,
               .family = Family::trsm,
               .m = c.rows,
               .n = c.cols,
               .k = std::max(c.rows, c.cols),
               .flops = static_cast<double>(flops_per_term(c.precision)) * m * n * (m + n) / 2,
               .bytes = static_cast<double>(a.bytes() + b.bytes() + c.bytes()),
               .serial_flops = 30 * m * n}};
}

std::tuple<Problem> Trsyl::heavy_parts() const {
  const Index depth = ceil_div(c.rows + c.cols, 2);
  return {gemm_problem(-1, placeholder(c.precision, c.rows, depth),
                       placeholder(c.precision, depth, c.cols), 1,
                       placeholder(c.precision, c.rows, c.cols))};
}

// LAPACK perturbs a pivot that is below a rounding error of the largest element of A and B, and
// scales a solution that would exceed 1 / tiny. The margins leave all doubtful cases to it.
Composition Trsyl::compose(const Parts& parts) const {
  constexpr double kMargin = 8;
  constexpr Composition kDeclined{.declined = Reason::unusual_matrix};
  const QuasiTriangle left{a}, right{b};
  Magnitudes elements = magnitudes_of(left.stored());
  elements.merge(magnitudes_of(right.stored()));
  if (!elements.is_finite() || !left.has_separate_blocks() || !right.has_separate_blocks())
    return kDeclined;
  const double tiny = safe_minimum(c.precision) * static_cast<double>(c.size());
  const double least_pivot = std::max(tiny, 2 * unit_roundoff(c.precision) * elements.largest);

  // Where a Schur form is reversed, so are the rows or the columns of X.
  MatrixView callers = is_a_adjoint ? c.rows_reversed() : c;
  if (is_b_adjoint) callers = callers.transposed().rows_reversed().transposed();
  const ScratchMatrix own_a(a), own_b(b), x(c);
  copy_stored(parts.host, callers, x);
  const bool is_perturbed = with_element_type(c.precision, [&]<class Element>(Element) {
    SylvesterSolver<Element> solver{.parts = parts,
                                    .a = as_upper(parts.host, left, is_a_adjoint, own_a),
                                    .b = as_upper(parts.host, right, is_b_adjoint, own_b),
                                    .x = x,
                                    .sign = sign,
                                    .least_pivot = kMargin * least_pivot};
    solver.solve(x.whole());
    return solver.is_perturbed.load();
  });
  const Magnitudes solution = magnitudes_of(x);
  if (is_perturbed || !solution.is_finite() || solution.largest > 1 / (kMargin * tiny))
    return kDeclined;
  copy_stored(parts.host, x, callers);
  fill_matrix(scale, [](Index, Index) { return 1.0; });
  return {};
}

}  // namespace offblas
