#include "routines/indefinite/indefinite_factors.hpp"

namespace offblas {

IndefiniteFactors::IndefiniteFactors(const HostBlas& host, const MatrixView& a,
                                     BlockDiagonal pivots)
    : d(std::move(pivots)), storage_(a.precision, a.rows, a.cols) {
  const MatrixView lower = in_lower_form(a, d.is_lower);
  // A list of the swaps that move anything is quicker to run through than the steps.
  std::vector<std::pair<Index, Index>> swaps;
  for (Index i = 0; i < a.rows; ++i) {
    if (d.steps[i].swapped_with != i) swaps.emplace_back(i, d.steps[i].swapped_with);
  }
  with_element_type(a.precision, [&]<class Element>(Element) {
    for_each_column_in_parallel(host, storage_, [&](Index col) {
      auto* column = reinterpret_cast<Element*>(storage_.at(0, col));
      // The element below the diagonal of a 2 x 2 pivot belongs to D.
      const Index first_below = d.begins_pair(col) ? col + 2 : col + 1;
      for (Index row = first_below; row < a.rows; ++row)
        column[row] = get<Element>(lower, row, col);
      const auto later = std::ranges::lower_bound(swaps, std::pair(first_below, Index{0}));
      for (const auto& [one, other] : std::span(later, swaps.end()))
        std::swap(column[one], column[other]);
    });
  });
}

void IndefiniteFactors::permute(const MatrixView& from, const MatrixView& to, Index col) const {
  with_element_type(to.precision, [&]<class Element>(Element) {
    for (Index row = 0; row < to.rows; ++row)
      store(to, row, col, get<Element>(from, sources[row], col));
  });
}

void IndefiniteFactors::permute_back(const MatrixView& from, const MatrixView& to,
                                     Index col) const {
  with_element_type(to.precision, [&]<class Element>(Element) {
    for (Index row = 0; row < to.rows; ++row)
      store(to, sources[row], col, get<Element>(from, row, col));
  });
}

}  // namespace offblas
