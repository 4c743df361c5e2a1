#include "problem/parts.hpp"

namespace offblas {
namespace {

// A BLAS goes through the depth in steps of about this size anyway.
constexpr Index kSliceStep = 256;
constexpr Index kPartStep = 64;

template <class Narrow>
std::optional<std::array<Problem, 2>> cut(const Problem& problem, Index length, double share,
                                          Index step, Narrow narrow) {
  if (length < 2 * step || problem.count != 1) return std::nullopt;
  const auto wanted = static_cast<Index>(share * static_cast<double>(length));
  const Index middle = std::clamp(wanted + step / 2, step, length - step) / step * step;
  std::array parts{problem, problem};
  narrow(parts[0], Range{0, middle});
  narrow(parts[1], Range{middle, length});
  return parts;
}

std::optional<std::array<Problem, 2>> cut_result(const Problem& problem, double share, Index step) {
  if (!problem.c.shape.is_general()) return std::nullopt;
  const Range rows{0, problem.m()}, cols{0, problem.n()}, depth{0, problem.k()};
  if (problem.a.shape.is_general() &&
      (!problem.b.shape.is_general() || problem.m() > problem.n())) {
    return cut(problem, problem.m(), share, step, [&](Problem& part, Range range) {
      part.a = problem.a.block({range, depth});
      part.c = problem.c.block({range, cols});
    });
  }
  return cut(problem, problem.n(), share, step, [&](Problem& part, Range range) {
    part.b = problem.b.block({depth, range});
    part.c = problem.c.block({rows, range});
  });
}

}  // namespace

std::array<Problem, 2> parts_for(const Problem& problem, const Block& block) {
  const Range depth{0, problem.k()};
  const MatrixView c = problem.c.block(block);
  if (!problem.is_in_place()) {
    std::array<Problem, 2> terms{};
    for (Index i = 0; i < problem.terms(); ++i) {
      const Problem term = problem.term(i);
      terms[i] = {term.alpha, term.beta, term.a.block({block.rows, depth}),
                  term.b.block({depth, block.cols}), c};
    }
    return terms;
  }
  const Range others = rows_needed_by(block.rows, depth, problem.a.shape);
  const MatrixView beside = problem.a.block({block.rows, others}).as_general();
  const MatrixView other_rows = problem.c.block({others, block.cols});
  Problem diagonal =
      in_place(problem.operation, problem.alpha, problem.a.block({block.rows, block.rows}), c);
  if (others.is_empty()) return {diagonal};
  if (problem.operation == Operation::triangular_multiply) {
    return {diagonal, {problem.alpha, 1, beside, other_rows, c}};
  }
  diagonal.alpha = 1;
  return {Problem{-1, problem.alpha, beside, other_rows, c}, diagonal};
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
    return cut_result(problem, share, kSliceStep);
  return cut(problem, problem.k(), share, kSliceStep, [&](Problem& part, Range range) {
    part.a = problem.a.block({{0, problem.m()}, range});
    part.b = problem.b.block({range, {0, problem.n()}});
    if (range.begin > 0) part.beta = 1;
  });
}

std::optional<std::array<Problem, 2>> part_and_rest(const Problem& problem, double share) {
  return cut_result(problem, share, kPartStep);
}

Block block_after(const Problem& problem, const Block& block, Index done) {
  const bool by_columns = problem.c.block(block).lies_by_columns();
  Block rest = by_columns ? block : block.transposed();
  if (const Index lines = done / rest.rows.size(); is_delivered_backward(problem, block)) {
    rest.cols.end -= lines;
  } else {
    rest.cols.begin += lines;
  }
  return by_columns ? rest : rest.transposed();
}

}  // namespace offblas
