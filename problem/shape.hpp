#pragma once

#include <algorithm>

#include "problem/precision.hpp"

namespace offblas {

// The indices from `begin` up to, but not including, `end`.
struct Range {
  Index begin = 0;
  Index end = 0;

  Index size() const { return end - begin; }
  bool is_empty() const { return end <= begin; }
  Range shifted(Index by) const { return {begin + by, end + by}; }
  // The intersection of the two ranges. If they are disjoint it is empty, and its size() may be
  // negative.
  Range within(Range other) const {
    return {std::max(begin, other.begin), std::min(end, other.end)};
  }
  bool operator==(const Range&) const = default;
};

// Cuts `whole` into consecutive ranges of `step` indices, of which the last may be shorter, and
// calls `visit` with each. With `backward`, the same ranges are visited from last to first.
template <class Visitor>
void for_each_part(Range whole, Index step, Visitor&& visit, bool backward = false) {
  const Index count = ceil_div(whole.size(), step);
  for (Index i = 0; i < count; ++i) {
    const Index begin = whole.begin + (backward ? count - 1 - i : i) * step;
    visit(Range{begin, std::min(begin + step, whole.end)});
  }
}

// A rectangular part of a matrix, given by its rows and columns.
struct Block {
  Range rows, cols;

  bool is_empty() const { return rows.is_empty() || cols.is_empty(); }
  Index size() const { return rows.size() * cols.size(); }
  Block transposed() const { return {cols, rows}; }
};

// The kinds of matrix that BLAS knows. All but `general` store only one triangle. A
// `unit_triangular` matrix does not store its diagonal either, which is taken to be all ones.
enum class Structure : std::uint8_t { general, symmetric, hermitian, triangular, unit_triangular };

// Which elements of a matrix are stored, and what the others stand for. The shape of a submatrix
// also records where the diagonal of the whole matrix runs through it.
struct Shape {
  Structure structure = Structure::general;
  bool lower = false;  // Whether the lower triangle is the stored one. Unused for a general matrix.
  // The value of row - col for elements on the diagonal. It is zero for a whole matrix, and may be
  // any number for a submatrix.
  Index diagonal = 0;

  bool is_general() const { return structure == Structure::general; }
  // Whether the elements that are not stored follow from the stored triangle by symmetry.
  bool is_mirrored() const {
    return structure == Structure::symmetric || structure == Structure::hermitian;
  }

  Shape transposed() const { return is_general() ? *this : Shape{structure, !lower, -diagonal}; }
  // The shape of the submatrix whose top left element is (row, col).
  Shape from(Index row, Index col) const {
    return is_general() ? *this : Shape{structure, lower, diagonal - row + col};
  }

  // Which side of the diagonal element (row, col) is on: positive inside the stored triangle, zero
  // on the diagonal, and negative in the other triangle. Always positive for a general matrix.
  Index side(Index row, Index col) const {
    if (is_general()) return 1;
    return lower ? row - col - diagonal : col + diagonal - row;
  }

  // Those of `rows` whose elements in column `col` are stored in memory.
  Range stored_rows(Range rows, Index col) const {
    if (is_general()) return rows;
    const Index unit = structure == Structure::unit_triangular ? 1 : 0;
    const Index edge = col + diagonal;
    return rows.within(lower ? Range{edge + unit, rows.end} : Range{rows.begin, edge + 1 - unit});
  }

  // Shrinks `block` by dropping the rows and columns that lie wholly in the triangle that is not
  // stored. The diagonal counts as stored. The result is empty if no element remains.
  Block trimmed(const Block& block) const {
    if (is_general()) return block;
    if (!lower) return transposed().trimmed(block.transposed()).transposed();
    return {block.rows.within({block.cols.begin + diagonal, block.rows.end}),
            block.cols.within({block.cols.begin, block.rows.end - diagonal})};
  }

  bool operator==(const Shape&) const = default;
};

// An upper Hessenberg matrix is an upper triangle that begins one diagonal below the main one.
inline constexpr Shape kHessenberg{
    .structure = Structure::triangular, .lower = false, .diagonal = 1};

}  // namespace offblas
