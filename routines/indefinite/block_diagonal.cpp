#include "routines/indefinite/block_diagonal.hpp"

namespace offblas {

// LAPACK marks a 2 x 2 pivot by storing the negated row of its swap for both columns.
std::optional<BlockDiagonal> BlockDiagonal::of(const MatrixView& a, Integers ipiv) {
  BlockDiagonal d{a.shape.lower, a.shape.structure == Structure::hermitian,
                  std::vector<Step>(a.rows)};
  const MatrixView lower = in_lower_form(a, d.is_lower);
  const auto entry = [&](Index i) { return ipiv[d.in_callers_order(i)]; };
  for (Index i = 0; i < a.rows; ++i) {
    Step& step = d.steps[i];
    const bool begins_pair = entry(i) < 0 && !step.is_second_of_pair;
    if (entry(i) < -a.rows || (begins_pair && (i + 1 == a.rows || entry(i + 1) != entry(i))))
      return std::nullopt;
    step.swapped_with = begins_pair ? i : d.in_callers_order(std::abs(entry(i)) - 1);
    step.diagonal = element_at(lower, i, i);
    if (d.is_hermitian) step.diagonal.imag(0);
    if (!begins_pair) continue;
    step.subdiagonal = element_at(lower, i + 1, i);
    d.steps[i + 1].is_second_of_pair = true;
  }
  return d.is_well_formed() && !d.is_singular() ? std::optional(std::move(d)) : std::nullopt;
}

void BlockDiagonal::store_pivots(Integers ipiv) const {
  for (Index i = 0; i < order(); ++i) {
    const bool is_in_pair = begins_pair(i) || steps[i].is_second_of_pair;
    const Index row = in_callers_order(steps[begins_pair(i) ? i + 1 : i].swapped_with) + 1;
    ipiv.set(in_callers_order(i), is_in_pair ? -row : row);
  }
}

bool BlockDiagonal::is_well_formed() const {
  for (Index i = 0; i < order(); ++i) {
    const Step& step = steps[i];
    if (step.swapped_with < i || step.swapped_with >= order() ||
        (begins_pair(i) && step.swapped_with != i) ||
        (step.is_second_of_pair && (i == 0 || begins_pair(i))))
      return false;
  }
  return true;
}

bool BlockDiagonal::is_singular() const {
  for (Index i = 0; i < order(); ++i) {
    const Step& step = steps[i];
    if (!is_finite(step.diagonal) || !is_finite(step.subdiagonal)) return true;
    // The solve divides a pair by its subdiagonal element.
    if (!step.is_second_of_pair && (begins_pair(i) ? step.subdiagonal : step.diagonal) == 0.0)
      return true;
  }
  return false;
}

std::vector<Index> BlockDiagonal::sources() const {
  std::vector<Index> rows(steps.size());
  for (Index i = 0; i < order(); ++i) rows[i] = in_callers_order(i);
  for (Index i = 0; i < order(); ++i) std::swap(rows[i], rows[steps[i].swapped_with]);
  return rows;
}

// A pair is divided by its subdiagonal element first, as in LAPACK, lest its determinant overflow.
void BlockDiagonal::solve(const MatrixView& x, Index col, Index first) const {
  with_element_type(x.precision, [&]<class Element>(Element) {
    for (Index row = 0; row < x.rows; ++row) {
      const Step& step = steps[first + row];
      const auto diagonal = narrow_to<Element>(step.diagonal);
      if (!begins_pair(first + row)) {
        store(x, row, col, get<Element>(x, row, col) / diagonal);
        continue;
      }
      const auto below = narrow_to<Element>(step.subdiagonal),
                 above = narrow_to<Element>(mirrored(step.subdiagonal));
      const Element d1 = diagonal / above,
                    d2 = narrow_to<Element>(steps[first + row + 1].diagonal) / below;
      const Element x1 = get<Element>(x, row, col) / above,
                    x2 = get<Element>(x, row + 1, col) / below;
      const Element determinant = d1 * d2 - Element{1};
      store(x, row, col, (d2 * x1 - x2) / determinant);
      store(x, ++row, col, (d1 * x2 - x1) / determinant);
    }
  });
}

}  // namespace offblas
