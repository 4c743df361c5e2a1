#include "problem/parts.hpp"

namespace offblas {
namespace {

// slice_and_rest cuts a dimension at a multiple of this many elements. A host BLAS blocks the inner
// dimension k in steps of about this size anyway, so such a cut costs little speed.
constexpr Index kSliceStep = 256;
// part_and_rest cuts the result at a multiple of this many rows or columns.
constexpr Index kPartStep = 64;

// Cuts a problem in two along a dimension of size `length`, at the multiple of `step` nearest to
// the fraction `share` of it. `restrict_to(part, range)` narrows a copy of the problem to a range
// of that dimension. Returns nullopt for a batch, or if a part would be shorter than `step`.
template <class Restriction>
std::optional<std::array<Problem, 2>> cut_in_two(const Problem& problem, Index length, double share,
                                                 Index step, Restriction restrict_to) {
  if (length < 2 * step || problem.count != 1) return std::nullopt;
  const auto wanted = static_cast<Index>(share * static_cast<double>(length));
  const Index middle = std::clamp(wanted + step / 2, step, length - step) / step * step;
  std::array parts{problem, problem};
  restrict_to(parts[0], Range{0, middle});
  restrict_to(parts[1], Range{middle, length});
  return parts;
}

// Cuts C into two ranges of rows or of columns, which are independent problems. The direction is
// chosen to leave a symmetric or triangular operand whole, and otherwise cuts C's longer side.
std::optional<std::array<Problem, 2>> cut_result_in_two(const Problem& problem, double share,
                                                        Index step) {
  if (!problem.c.shape.is_general()) return std::nullopt;
  if (problem.a.shape.is_general() &&
      (!problem.b.shape.is_general() || problem.m() > problem.n())) {
    return cut_in_two(problem, problem.m(), share, step, [&](Problem& part, Range range) {
      part.a = problem.a.row_range(range);
      part.c = problem.c.row_range(range);
    });
  }
  return cut_in_two(problem, problem.n(), share, step, [&](Problem& part, Range range) {
    part.b = problem.b.col_range(range);
    part.c = problem.c.col_range(range);
  });
}

}  // namespace

std::array<Problem, 2> parts_for(const Problem& problem, const Block& block) {
  const MatrixView c = problem.c.block(block);
  if (!problem.is_in_place()) {
    std::array<Problem, 2> terms{};
    for (Index i = 0; i < problem.terms(); ++i) {
      const Problem term = problem.term(i);
      terms[i] = gemm_problem(term.alpha, term.a.row_range(block.rows),
                              term.b.col_range(block.cols), term.beta, c);
    }
    return terms;
  }
  // For trmm and trsm, the block of C needs one trmm or trsm with the triangle's diagonal block,
  // and one gemm with the off-diagonal block and C's other rows. trmm adds the gemm afterwards, and
  // trsm subtracts it beforehand.
  const Range others = rows_needed_by(block.rows, {0, problem.k()}, problem.a.shape);
  const MatrixView off_diagonal = problem.a.block({block.rows, others}).as_general();
  const MatrixView other_rows = problem.c.block({others, block.cols});
  Problem diagonal =
      in_place(problem.operation, problem.alpha, problem.a.block({block.rows, block.rows}), c);
  if (others.is_empty()) return {diagonal};
  if (problem.operation == Operation::triangular_multiply) {
    return {diagonal, gemm_problem(problem.alpha, off_diagonal, other_rows, /*beta=*/1, c)};
  }
  diagonal.alpha = 1;
  return {gemm_problem(-1, off_diagonal, other_rows, /*beta=*/problem.alpha, c), diagonal};
}

std::array<Problem, 4> halves_of(const Problem& problem) {
  std::array halves{Range{0, problem.m() / 2}, Range{problem.m() / 2, problem.m()}};
  if (problem.runs_backward()) std::swap(halves[0], halves[1]);
  const auto first = parts_for(problem, {halves[0], {0, problem.n()}});
  const auto second = parts_for(problem, {halves[1], {0, problem.n()}});
  return {first[0], first[1], second[0], second[1]};
}

std::optional<std::array<Problem, 2>> slice_and_rest(const Problem& problem, double share) {
  if (!problem.a.shape.is_general() || !problem.b.shape.is_general() ||
      problem.k() < 2 * kSliceStep)
    return cut_result_in_two(problem, share, kSliceStep);
  return cut_in_two(problem, problem.k(), share, kSliceStep, [&](Problem& part, Range range) {
    part.a = problem.a.col_range(range);
    part.b = problem.b.row_range(range);
    // The second range of k adds to the result of the first, which has already applied beta.
    if (range.begin > 0) part.beta = 1;
  });
}

std::optional<std::array<Problem, 2>> part_and_rest(const Problem& problem, double share) {
  return cut_result_in_two(problem, share, kPartStep);
}

Block block_after(const Problem& problem, const Block& block, Index done) {
  const bool by_columns = problem.c.block(block).lies_by_columns();
  Block rest = by_columns ? block : block.transposed();
  if (const Index lines = done / rest.rows.size(); is_written_backward(problem, block)) {
    rest.cols.end -= lines;
  } else {
    rest.cols.begin += lines;
  }
  return by_columns ? rest : rest.transposed();
}

}  // namespace offblas
