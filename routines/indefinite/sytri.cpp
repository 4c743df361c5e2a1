#include "routines/indefinite/sytri.hpp"

namespace offblas {
namespace {

// The product is computed in this many blocks of columns. Each leaves out the rows above it, which
// together saves about half of the flops.
constexpr Index kInverseBlocks = 4;

// Writes the lower triangle of a block of columns of P inverse(A) P' to the caller's triangle `a`.
// The block begins at row and column `first`.
void scatter_inverse(const HostBlas& host, const MatrixView& block, Index first,
                     const IndefiniteFactors& factors, const MatrixView& a) {
  with_element_type(a.precision, [&]<class Element>(Element) {
    for_each_column_in_parallel(host, block, [&](Index col) {
      const Index callers_col = factors.sources[first + col];
      for (Index row = col; row < block.rows; ++row) {
        const Index callers_row = factors.sources[first + row];
        const auto value = get<Element>(block, row, col);
        if (a.shape.side(callers_row, callers_col) >= 0) {
          store(a, callers_row, callers_col, value);
        } else {
          store(a, callers_col, callers_row, conjugate_if(factors.d.is_hermitian, value));
        }
      }
    });
  });
}

}  // namespace

std::tuple<Trtri, Problem> Sytri::heavy_parts() const {
  const MatrixView l = placeholder(a.precision, a.rows, a.rows)
                           .as_triangle(Structure::unit_triangular, /*lower=*/true);
  return {Trtri{l}, in_place(Operation::triangular_multiply, 1, l.transposed(),
                             placeholder(a.precision, a.rows, ceil_div(a.rows, 2)))};
}

std::array<Work, 2> Sytri::work() const {
  const auto [inversion, product] = heavy_parts();
  return {inversion.work()[0], work_of(product)};
}

Composition Sytri::compose(const Parts& parts) const {
  const HostBlas& host = parts.host;
  const Index n = a.rows, width = ceil_div(n, kInverseBlocks);
  std::optional<BlockDiagonal> d = BlockDiagonal::of(a, ipiv);
  if (!d) return {.declined = Reason::unusual_matrix};
  const IndefiniteFactors factors(host, a, std::move(*d));
  const ScratchMatrix room(a.precision, n, width + 1);
  const MatrixView m = factors.l();
  run_part(parts, Trtri{m});
  for (Range cols; cols.end < n;) {
    cols = {cols.end, std::min(n, cols.end + width)};
    if (factors.d.begins_pair(cols.end - 1)) ++cols.end;
    const Range rows{cols.begin, n};
    const MatrixView block = room.block({{0, rows.size()}, {0, cols.size()}});
    const MatrixView triangle = m.block({rows, rows});
    for_each_column_in_parallel(host, block, [&](Index col) {
      with_element_type(a.precision, [&]<class Element>(Element) {
        for (Index row = 0; row < block.rows; ++row)
          store(block, row, col, load<Element>(triangle, row, col));
      });
      factors.d.solve(block, col, rows.begin);
    });
    run_part(parts,
             in_place(Operation::triangular_multiply, 1, factors.transposed(triangle), block));
    scatter_inverse(host, block, cols.begin, factors, a);
  }
  return {};
}

}  // namespace offblas
