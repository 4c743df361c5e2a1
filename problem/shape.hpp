#pragma once

#include <algorithm>

#include "problem/precision.hpp"

namespace offblas {

struct Range {
  Index begin = 0;
  Index end = 0;

  Index size() const { return end - begin; }
  bool is_empty() const { return end <= begin; }
  Range shifted(Index by) const { return {begin + by, end + by}; }
  Range within(Range other) const {
    return {std::max(begin, other.begin), std::min(end, other.end)};
  }
  bool operator==(const Range&) const = default;
};

// Cuts a range into parts of `step`; the last may be shorter.
template <class Visitor>
void for_each_part(Range whole, Index step, Visitor&& visit, bool backward = false) {
  const Index count = ceil_div(whole.size(), step);
  for (Index i = 0; i < count; ++i) {
    const Index begin = whole.begin + (backward ? count - 1 - i : i) * step;
    visit(Range{begin, std::min(begin + step, whole.end)});
  }
}

struct Block {
  Range rows, cols;

  bool is_empty() const { return rows.is_empty() || cols.is_empty(); }
  Index size() const { return rows.size() * cols.size(); }
  Block transposed() const { return {cols, rows}; }
};

// All but a general matrix store one triangle. A unit triangle does not store its diagonal.
enum class Structure : std::uint8_t { general, symmetric, hermitian, triangular, unit_triangular };

// Which elements are stored, and what the others stand for. A block keeps track of the diagonal.
struct Shape {
  Structure structure = Structure::general;
  bool lower = false;
  Index diagonal = 0;  // row - col on the diagonal.

  bool is_general() const { return structure == Structure::general; }
  bool is_mirrored() const {
    return structure == Structure::symmetric || structure == Structure::hermitian;
  }

  Shape transposed() const { return is_general() ? *this : Shape{structure, !lower, -diagonal}; }
  Shape from(Index row, Index col) const {
    return is_general() ? *this : Shape{structure, lower, diagonal - row + col};
  }

  // Positive inside the stored triangle, zero on the diagonal, negative beyond it.
  Index side(Index row, Index col) const {
    if (is_general()) return 1;
    return lower ? row - col - diagonal : col + diagonal - row;
  }

  // The part of `rows` that a column stores.
  Range stored_rows(Range rows, Index col) const {
    if (is_general()) return rows;
    const Index unit = structure == Structure::unit_triangular ? 1 : 0;
    const Index edge = col + diagonal;
    return rows.within(lower ? Range{edge + unit, rows.end} : Range{rows.begin, edge + 1 - unit});
  }

  // The smallest block that holds all of `block` on or inside the diagonal.
  Block trimmed(const Block& block) const {
    if (is_general()) return block;
    if (!lower) return transposed().trimmed(block.transposed()).transposed();
    return {block.rows.within({block.cols.begin + diagonal, block.rows.end}),
            block.cols.within({block.cols.begin, block.rows.end - diagonal})};
  }

  bool operator==(const Shape&) const = default;
};

}  // namespace offblas
