#include "routines/nonsymmetric_eigen/early_deflation.hpp"

#include "heuristics/value_limits.hpp"
#include "offload/verify/future.hpp"
#include "offload/verify/rounding.hpp"

namespace offblas {
namespace {

// Fortran's .TRUE., and the index of a first row, in an integer of either width.
constexpr Index kTrue = 1, kFirstRow = 1;

// Room for the eigenvalues of a window. A real routine gives their parts in two arrays.
struct WindowEigenvalues {
  explicit WindowEigenvalues(const MatrixView& window)
      : values(HostMatrix::zeros(window.precision, window.rows, 2)) {}

  // Calls `routine` with the one or two arrays that LAPACK takes in this precision.
  Index pass_to(const auto& routine) const {
    return is_complex(values.precision) ? routine(values.data)
                                        : routine(values.data, values.at(0, 1));
  }

  // Pairs up some of the eigenvalues as shifts. In a real matrix a pair is either conjugate or
  // real.
  std::vector<ShiftPair> paired(Range some) const {
    std::vector<ShiftPair> pairs;
    std::optional<Scalar> single;
    for (Index i = some.begin; i < some.end; ++i) {
      const Scalar value = element_at(values, i, 0);
      const double imaginary = element_at(values, i, 1).real();
      if (imaginary > 0) pairs.push_back({value, value, imaginary});
      if (imaginary != 0) continue;
      if (single) pairs.push_back({*single, value});
      single = single ? std::nullopt : std::optional(value);
    }
    return pairs;
  }

  HostMatrix values;
};

void set_diagonal_to_ones(const MatrixView& matrix) {
  fill_matrix(matrix.diagonal(), [](Index, Index) { return 1.0; });
}

}  // namespace

// laqr2 gets its least workspace, and multiplies a few rows at a time. Its BLAS calls are then too
// small to wake the host BLAS's threads, which would spin on the cores that the worker needs.
Deflation deflate_early(const Lapack& lapack, const MatrixView& window,
                        const MatrixView& transformation) {
  constexpr Index kRowsPerProduct = 16;
  const Index order = window.rows, inner = order - 1;
  const WindowEigenvalues eigenvalues(window);
  const HostMatrix room = HostMatrix::zeros(window.precision, order, 3 * order + 2);
  const auto square = [&](Index which) { return room.col_range({which * order, room.cols}); };
  set_diagonal_to_ones(transformation);
  Index unconverged = 0, converged = 0;
  eigenvalues.pass_to([&](auto... arrays) {
    return lapack.call("fortran_laqr2", kTrue, kTrue, order, kFirstRow, order, inner, window,
                       kFirstRow, order, transformation, &unconverged, &converged, arrays...,
                       square(0), inner, square(1), kRowsPerProduct, square(2), square(3).data,
                       2 * order);
  });
  return {converged, eigenvalues.paired(Range{-unconverged, 0}.shifted(order - converged))};
}

Deflation finish_separate_rows(const Lapack& lapack, const MatrixView& window, Index first,
                               const MatrixView& transformation) {
  const Index order = window.rows;
  set_diagonal_to_ones(transformation);
  const Index info = WindowEigenvalues(window).pass_to([&](auto... arrays) {
    return lapack.call("fortran_lahqr", kTrue, kTrue, order, first + 1, order, window, arrays...,
                       kFirstRow, order, transformation);
  });
  return {.converged = info == 0 ? order - first : 0};
}

// The two factors are Wilkinson's, which LAPACK uses too.
std::vector<ShiftPair> exceptional_shifts(const MatrixView& window) {
  std::vector<ShiftPair> pairs;
  for (Index row = window.rows - 1; row >= 2; row -= 2) {
    const double size =
        size_of(element_at(window, row, row - 1)) + size_of(element_at(window, row - 1, row - 2));
    const Scalar centre = element_at(window, row, row) + 0.75 * size;
    pairs.push_back({centre, centre, std::sqrt(0.4375) * size});
  }
  return pairs;
}

bool is_negligible_subdiagonal(const MatrixView& band, Index row) {
  const double ulp = 2 * unit_roundoff(band.precision), tiny = safe_minimum(band.precision);
  const double below = size_of(element_at(band, 2, row - 1));
  if (below <= tiny) return true;
  const Scalar before = element_at(band, 1, row - 1), after = element_at(band, 1, row);
  if (!(below <= ulp * (size_of(before) + size_of(after)))) return false;
  // Dropping the element moves the eigenvalue near `after` by about below * above / gap.
  const double above = size_of(element_at(band, 0, row)), gap = size_of(before - after);
  const double scale = std::max(below, above) + std::max(size_of(after), gap);
  return below * (above / scale) <= std::max(tiny, ulp * size_of(after) * (gap / scale));
}

}  // namespace offblas
