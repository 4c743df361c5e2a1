#include "offload/client/pivot_check.hpp"

#include <numeric>
#include <vector>

#include "heuristics/value_limits.hpp"
#include "kernels/panel_notes.hpp"
#include "offload/client/bounded_sum.hpp"

namespace offblas {
namespace {

// In epsilons for each column, relative to the matrix. The growth of an LU adds to its errors.
constexpr double kLuNoise = 16, kCholeskyNoise = 2;
constexpr Index kSmallestOrder = 16;

// Rows and columns may have scales of their own, so each pivot is compared with those of its row
// and column, as LAPACK's geequ finds them. That reads the whole matrix twice.
template <class Element>
bool is_doubtful_when_equilibrated(const MatrixView& original, const MatrixView& notes,
                                   const std::vector<double>& pivots, double noise) {
  const auto column = [&](Index col) {
    return reinterpret_cast<const Element*>(original.at(0, col));
  };
  std::vector<double> row_scales(original.rows);
  for (Index col = 0; col < original.cols; ++col) {
    for (Index row = 0; row < original.rows; ++row)
      row_scales[row] = std::max(row_scales[row], size_of(column(col)[row]));
  }
  std::vector<Index> sources(original.rows);
  std::iota(sources.begin(), sources.end(), 0);
  for (Index col = 0; col < std::ssize(pivots); ++col) {
    std::swap(sources[col], sources[pivot_in(notes, col)]);
    const double relative = pivots[col] / row_scales[sources[col]];
    for (Index row = 0; relative <= noise && row < original.rows; ++row) {
      if (relative <= noise * (size_of(column(col)[row]) / row_scales[row])) return true;
    }
  }
  return false;
}

}  // namespace

bool has_doubtful_pivot(Operation operation, const MatrixView& original, double largest,
                        const FactorSample& sample) {
  return with_element_type(original.precision, [&]<class Element>(Element) {
    const Index length = sample.diagonal.rows;
    const double epsilons =
        static_cast<double>(std::max(length, kSmallestOrder)) * Limits<Element>::epsilon();
    std::vector<double> pivots(length);
    for (Index i = 0; i < length; ++i) {
      pivots[i] = size_of(load<Element>(sample.diagonal, i, 0));
      if (operation == Operation::cholesky) {
        pivots[i] *= pivots[i];
        if (pivots[i] <= kCholeskyNoise * epsilons * std::real(load<Element>(original, i, i)))
          return true;
      }
      // A QR divides by no pivot, so zero is as good as any.
      if (pivots[i] < safe_minimum(original.precision) &&
          (operation != Operation::qr || pivots[i] != 0))
        return true;
    }
    const double noise = kLuNoise * epsilons;
    return operation == Operation::lu && std::ranges::min(pivots) <= 2 * noise * largest &&
           is_doubtful_when_equilibrated<Element>(original, sample.notes, pivots, noise);
  });
}

}  // namespace offblas
