#include "host/reference/plain_loops.hpp"

#include "problem/elements.hpp"
#include "problem/parts.hpp"

namespace offblas {
namespace {

// Sets each stored element of `to` to value_at(row, col) + beta * its old value. With beta zero the
// old value is not read, so it may be NaN.
template <class Element, class ValueAt>
void update_stored(const MatrixView& to, Scalar beta, ValueAt value_at) {
  for (Index col = 0; col < to.cols; ++col) {
    const Range rows = to.shape.stored_rows({0, to.rows}, col);
    for (Index row = rows.begin; row < rows.end; ++row) {
      Element sum = value_at(row, col);
      if (beta != 0.0) sum += scaled(narrow_to<Element>(beta), load<Element>(to, row, col));
      store(to, row, col, sum);
    }
  }
}

// The sum of a(row, k) * b(k, col) over the indices k in `depth`.
template <class Element>
Element dot(const Problem& problem, Index row, Index col, Range depth) {
  Element sum{};
  for (Index k = depth.begin; k < depth.end; ++k) {
    sum += scaled(load<Element>(problem.a, row, k), load<Element>(problem.b, k, col));
  }
  return sum;
}

// Computes trmm or trsm one element at a time. The rows of each column are taken in the order in
// which trmm still finds their inputs unchanged, and trsm finds them already solved.
template <class Element>
void run_in_place(const Problem& problem) {
  const auto alpha = narrow_to<Element>(problem.alpha);
  const Range all{0, problem.m()};
  for (Index col = 0; col < problem.n(); ++col) {
    const auto finish_row = [&](Range rows) {
      const Index row = rows.begin;
      const auto others =
          dot<Element>(problem, row, col, rows_needed_by(rows, all, problem.a.shape));
      const auto diagonal = load<Element>(problem.a, row, row);
      const auto old_value = load<Element>(problem.c, row, col);
      store(problem.c, row, col,
            problem.operation == Operation::triangular_solve
                ? (scaled(alpha, old_value) - others) / diagonal
                : scaled(alpha, scaled(diagonal, old_value) + others));
    };
    for_each_part(all, 1, finish_row, problem.runs_backward());
  }
}

}  // namespace

void run_in_loops(const Problem& problem) {
  with_element_type(problem.precision(), [&]<class Element>(Element) {
    if (problem.is_in_place()) return run_in_place<Element>(problem);
    update_stored<Element>(problem.c, problem.beta, [&](Index row, Index col) {
      if (problem.is_degenerate()) return Element{};
      return scaled(narrow_to<Element>(problem.alpha),
                    dot<Element>(problem, row, col, {0, problem.k()}));
    });
  });
}

void add_in_loops(const MatrixView& from, Scalar beta, const MatrixView& to) {
  with_element_type(to.precision, [&]<class Element>(Element) {
    update_stored<Element>(to, beta,
                           [&](Index row, Index col) { return load<Element>(from, row, col); });
  });
}

}  // namespace offblas
