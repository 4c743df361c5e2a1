#pragma once

#include "problem/problem.hpp"

namespace offblas {

// Functions that split a BLAS problem into smaller ones. None of them allocates, so that the host
// can finish a call even when memory is exhausted.

// The two problems that, run in order, compute one block of C. The second is empty if one suffices.
// For trmm and trsm, which overwrite their input, the caller must take the blocks of a column in
// the order that Problem::runs_backward gives.
std::array<Problem, 2> parts_for(const Problem& problem, const Block& block);

// In trmm or trsm, the other rows of the right-hand side on which the result's `rows` depend: those
// of `all` that lie above `rows` for a lower triangle, and below for an upper one.
inline Range rows_needed_by(Range rows, Range all, const Shape& triangle) {
  return triangle.lower ? Range{all.begin, rows.begin} : Range{rows.end, all.end};
}

// Splits a trmm or trsm problem into four problems, to be run in order: two with triangles of half
// the size, one gemm with the off-diagonal block, and one that is empty.
std::array<Problem, 4> halves_of(const Problem& problem);

// Splits a problem into a slice with about the fraction `share` of the work, and the rest, to be
// run in that order. The host computes slices while the device starts. Each part still fits the
// same BLAS routine as the whole, and is large enough to run at full speed. Returns nullopt if
// there is no such split.
std::optional<std::array<Problem, 2>> slice_and_rest(const Problem& problem, double share);

// Splits a problem into a part with about the fraction `share` of C, and the rest. The two are
// independent, and may run at the same time. Returns nullopt for a batch, or if C is triangular or
// too small.
std::optional<std::array<Problem, 2>> part_and_rest(const Problem& problem, double share);

// Whether a block of C is copied to the caller's memory from its last row to its first. That is
// needed for a row-major block of a trmm or trsm that runs backward: if the device fails midway,
// the host must still find the rows that the unwritten ones depend on.
inline bool is_written_backward(const Problem& problem, const Block& block) {
  return problem.runs_backward() && !problem.c.block(block).lies_by_columns();
}

// The view of a block of C, with its rows reversed if they are written from last to first. Results
// are copied to the caller in the storage order of this view.
inline MatrixView in_write_order(const Problem& problem, const Block& block) {
  const MatrixView view = problem.c.block(block);
  return is_written_backward(problem, block) ? view.rows_reversed() : view;
}

// The part of a block of C that is still unwritten after its first `done` elements have been copied
// to the caller. `done` must cover whole columns, or whole rows if the block is row-major.
Block block_after(const Problem& problem, const Block& block, Index done);

}  // namespace offblas
