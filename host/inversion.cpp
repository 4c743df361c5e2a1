#include "host/inversion.hpp"

#include <memory>

#include "problem/elements.hpp"

namespace offblas {
namespace {

using Run = std::function<void(const Problem&)>;

constexpr Index kLargestLeaf = 256;
constexpr Index kMostScratchBytes = Index{64} << 20;

bool is_invertible(const MatrixView& factors, Pivots pivots) {
  return with_element_type(factors.precision, [&]<class Element>(Element) {
    for (Index i = 0; i < factors.rows; ++i) {
      if (load<Element>(factors, i, i) == Element{} || pivots[i] < 0 || pivots[i] >= factors.rows)
        return false;
    }
    return true;
  });
}

// Multiplying by the first half's inverse but solving with the second half keeps the residual
// small.
void invert_upper(const MatrixView& upper, const HostBlas& host, const Run& run) {
  if (upper.rows <= kLargestLeaf) {
    const InsideHostBlas inside;
    return host.lapack().invert_upper(upper);
  }
  const Range first{0, upper.rows / 2}, second{first.end, upper.rows};
  const MatrixView corner = upper.block({first, second}).as_general();
  invert_upper(upper.block({first, first}), host, run);
  run(in_place(Operation::triangular_multiply, -1, upper.block({first, first}), corner));
  run(in_place(Operation::triangular_solve, 1, upper.block({second, second}).transposed(),
               corner.transposed()));
  invert_upper(upper.block({second, second}), host, run);
}

}  // namespace

bool invert(const MatrixView& factors, Pivots pivots, const HostBlas& host, const Run& run) {
  const Index n = factors.rows, column_bytes = n * element_bytes(factors.precision);
  const Index width = std::clamp<Index>(kMostScratchBytes / column_bytes, 1, ceil_div(n, 2));
  const std::unique_ptr<void, decltype(&std::free)> scratch(std::malloc(width * column_bytes),
                                                            &std::free);
  if (!scratch || !is_invertible(factors, pivots)) return false;
  invert_upper(factors.as_triangle(Structure::triangular, false), host, run);

  // Solves inverse * L = inverse(U) from the last columns on, each time moving theirs of L aside.
  const auto solve_columns = [&](Range cols) {
    const MatrixView lower = col_major(factors.precision, scratch.get(), n, cols.size(), n);
    for (Index col = cols.begin; col < cols.end; ++col) {
      std::copy(factors.at(col + 1, col), factors.at(n, col), lower.at(col + 1, col - cols.begin));
      std::fill(factors.at(col + 1, col), factors.at(n, col), std::byte{0});
    }
    const Range all{0, n}, behind{cols.end, n}, own{0, cols.size()};
    const MatrixView result = factors.block({all, cols});
    if (!behind.is_empty())
      run({-1, 1, factors.block({all, behind}), lower.block({behind, own}), result});
    run(in_place(
        Operation::triangular_solve, 1,
        lower.block({cols, own}).as_triangle(Structure::unit_triangular, true).transposed(),
        result.transposed()));
  };
  for_each_part({0, n}, width, solve_columns, /*backward=*/true);
  for (Index col = n - 1; col >= 0; --col) {
    if (pivots[col] != col)
      std::swap_ranges(factors.at(0, col), factors.at(n, col), factors.at(0, pivots[col]));
  }
  return true;
}

}  // namespace offblas
