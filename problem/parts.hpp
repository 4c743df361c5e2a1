#pragma once

#include "problem/problem.hpp"

namespace offblas {

// Splitting a problem. Nothing here allocates, so that a call can be finished without memory.

// The two problems that yield a block of the result when run in order. The second may be empty.
// In place, the blocks of a column must be taken in the problem's direction.
std::array<Problem, 2> parts_for(const Problem& problem, const Block& block);

// The rows of the triangle that `rows` depend on, among `all`.
inline Range rows_needed_by(Range rows, Range all, const Shape& triangle) {
  return triangle.lower ? Range{all.begin, rows.begin} : Range{rows.end, all.end};
}

// An in-place problem as four, to be run in order, whose triangles have half the size.
std::array<Problem, 4> halves_of(const Problem& problem);

// About `share` of a problem and the rest, to be run in that order. Both suit the routine that the
// whole does, and are large enough for its full speed. Nothing if there is no such cut.
std::optional<std::array<Problem, 2>> slice_and_rest(const Problem& problem, double share);

// About `share` of the result and the rest, which may run side by side. Nothing for a triangle.
std::optional<std::array<Problem, 2>> part_and_rest(const Problem& problem, double share);

// Whether a block of the result is written from its last row up. After a stop at any point, the
// rest must still find the rows that it needs.
inline bool is_delivered_backward(const Problem& problem, const Block& block) {
  return problem.runs_backward() && !problem.c.block(block).lies_by_columns();
}

// A block of the result, which is written in the order of this view's memory.
inline MatrixView in_delivery_order(const Problem& problem, const Block& block) {
  const MatrixView view = problem.c.block(block);
  return is_delivered_backward(problem, block) ? view.rows_reversed() : view;
}

// What is left of a block after its first `done` elements, which are whole lines.
Block block_after(const Problem& problem, const Block& block, Index done);

}  // namespace offblas
