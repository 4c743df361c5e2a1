#pragma once

#include <vector>

#include "problem/matrix_view.hpp"

namespace offblas {

// c = alpha * a * b + beta * c. With beta zero, c may hold anything and is never read.
struct Problem {
  Scalar alpha, beta;
  MatrixView a, b, c;

  Precision precision() const { return c.precision; }
  Index m() const { return c.rows; }
  Index n() const { return c.cols; }
  Index k() const { return a.cols; }

  // Whether there is no product to form, so that a and b must stay unread.
  bool is_degenerate() const { return m() == 0 || n() == 0 || k() == 0 || alpha == 0.0; }

  double flops() const {
    return (is_complex(precision()) ? 8.0 : 2.0) * static_cast<double>(m()) *
           static_cast<double>(n()) * static_cast<double>(k());
  }

  // The same work, seen as producing the transpose of c.
  Problem transposed() const {
    return {alpha, beta, b.transposed(), a.transposed(), c.transposed()};
  }
};

// The problem that yields one block of the result.
Problem part_of(const Problem& problem, const Block& block);

// What is left of `block` of `matrix` after its first `done` elements in memory order.
std::vector<Block> blocks_after(const MatrixView& matrix, const Block& block, Index done);

// Cuts a range into parts of `step`; the last may be shorter.
template <class Visitor>
void for_each_part(Range whole, Index step, Visitor&& visit) {
  for (Index begin = whole.begin; begin < whole.end; begin += step) {
    visit(Range{begin, std::min(begin + step, whole.end)});
  }
}

}  // namespace offblas
