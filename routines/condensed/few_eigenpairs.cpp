#include "routines/condensed/few_eigenpairs.hpp"

#include <numeric>
#include <random>

#include "offload/transport/device_fault.hpp"
#include "offload/verify/rounding.hpp"
#include "routines/condensed/bisection.hpp"

namespace offblas {
namespace {

using Eigenvectors = std::vector<std::vector<double>>;

constexpr double kDoubleRoundoff = 0x1p-53;

// Each step of inverse iteration shrinks the other eigenvectors' share by the error of the
// eigenvalue over the gap to theirs. With gaps of at least this fraction of the norm, a step gains
// seven digits, and three steps reach full precision.
constexpr double kSmallestGap = 1e-9;
constexpr int kInverseIterations = 3;

// A vector is accepted if its residual is within this many roundings of the norm.
constexpr double kLargestResidual = 16;

// The Gaussian elimination, with row swaps, of a tridiagonal matrix minus a shift.
class ShiftedTridiagonal {
 public:
  // Pivots below `least_pivot` are replaced by it, since the matrix is nearly singular by design.
  ShiftedTridiagonal(const Condensed& matrix, double shift, double least_pivot)
      : rows_(matrix.order()) {
    const Index n = matrix.order();
    const auto off_diagonal = [&](Index i) { return i + 1 < n ? matrix.off_diagonal[i] : 0; };
    std::array remainder{matrix.diagonal[0] - shift, off_diagonal(0), 0.0};
    for (Index i = 0; i < n; ++i) {
      Row& row = rows_[i];
      std::array<double, 3> next{};
      if (i + 1 < n) next = {off_diagonal(i), matrix.diagonal[i + 1] - shift, off_diagonal(i + 1)};
      row.is_swapped = std::abs(next[0]) > std::abs(remainder[0]);
      if (row.is_swapped) std::swap(next, remainder);
      row.upper = remainder;
      if (std::abs(row.upper[0]) < least_pivot)
        row.upper[0] = std::copysign(least_pivot, row.upper[0]);
      row.multiplier = next[0] / row.upper[0];
      remainder = {next[1] - row.multiplier * row.upper[1], next[2] - row.multiplier * row.upper[2],
                   0};
    }
  }

  // Replaces `x` by the solution of the system whose right-hand side it is.
  void solve(std::span<double> x) const {
    const Index n = std::ssize(x);
    for (Index i = 0; i + 1 < n; ++i) {
      if (rows_[i].is_swapped) std::swap(x[i], x[i + 1]);
      x[i + 1] -= rows_[i].multiplier * x[i];
    }
    double next = 0, after_next = 0;
    for (Index i = n - 1; i >= 0; --i) {
      const std::array<double, 3>& upper = rows_[i].upper;
      x[i] = (x[i] - upper[1] * next - upper[2] * after_next) / upper[0];
      after_next = std::exchange(next, x[i]);
    }
  }

 private:
  struct Row {
    std::array<double, 3> upper;  // The row of U, from the diagonal on.
    double multiplier;            // How much of this row was subtracted from the next.
    bool is_swapped;              // Whether this row and the next were exchanged before that.
  };
  std::vector<Row> rows_;
};

// The sum is in extended precision, since its error would otherwise grow with the length.
double inner_product_of(std::span<const double> x, std::span<const double> y) {
  return static_cast<double>(std::inner_product(x.begin(), x.end(), y.begin(), 0.0L));
}

// Scales a vector to length 1, with its largest component positive.
void normalise_eigenvector(std::span<double> x) {
  const double largest = std::ranges::max(x, {}, [](double each) { return std::abs(each); });
  const double scale = std::copysign(1 / std::sqrt(inner_product_of(x, x)), largest);
  for (double& each : x) each *= scale;
}

// The 2-norm of (matrix - value * I) * x.
double eigenpair_residual(const Condensed& matrix, double value, std::span<const double> x) {
  double squares = 0;
  for (Index i = 0; i < matrix.order(); ++i) {
    double row = (matrix.diagonal[i] - value) * x[i];
    if (i > 0) row += matrix.off_diagonal[i - 1] * x[i - 1];
    if (i + 1 < matrix.order()) row += matrix.off_diagonal[i] * x[i + 1];
    squares += row * row;
  }
  return std::sqrt(squares);
}

// Returns the eigenvectors for the ascending `values`, or nothing if they would not be accurate.
Eigenvectors inverse_iteration(Stream& stream, const Condensed& matrix,
                               std::span<const double> values, double norm) {
  const auto are_too_close = [&](double low, double high) {
    return high - low < kSmallestGap * norm;
  };
  if (std::ranges::adjacent_find(values, are_too_close) != values.end()) return {};
  // All memory is allocated here, because the copy threads must not throw.
  Eigenvectors vectors(values.size(), std::vector<double>(matrix.order()));
  std::vector<ShiftedTridiagonal> shifted;
  shifted.reserve(values.size());
  for (const double value : values) shifted.emplace_back(matrix, value, kDoubleRoundoff * norm);
  stream.for_each_on_host(std::ssize(values), [&](Index i) {
    std::minstd_rand random(i + 1);
    for (double& each : vectors[i]) each = std::uniform_real_distribution(-1.0, 1.0)(random);
    for (int step = 0; step < kInverseIterations; ++step) {
      shifted[i].solve(vectors[i]);
      normalise_eigenvector(vectors[i]);
    }
  });
  // A vector has a share of each other one of about a rounding over their gap. Removing that share
  // changes its residual by only a rounding.
  for (std::size_t i = 0; i < vectors.size(); ++i) {
    std::vector<double>& x = vectors[i];
    for (const std::vector<double>& earlier : std::span(vectors).first(i)) {
      const double share = inner_product_of(earlier, x);
      for (std::size_t row = 0; row < x.size(); ++row) x[row] -= share * earlier[row];
    }
    normalise_eigenvector(x);
    // The comparison also rejects a vector that has overflowed.
    if (!(eigenpair_residual(matrix, values[i], x) <= kLargestResidual * kDoubleRoundoff * norm))
      return {};
  }
  return vectors;
}

}  // namespace

FewEigenpairs FewEigenpairs::of(Stream& stream, const Condensed& matrix, Range wanted,
                                bool has_vectors) {
  const Index n = matrix.order();
  // A bisection has some sixty steps, each with a division for every row.
  stream.price_host_divisions(64 * static_cast<double>(n * (wanted.size() + 2)));
  if (has_vectors)
    stream.price_serial_flops(2 * static_cast<double>(n * wanted.size() * wanted.size()));
  return stream.decide_on_host(FewEigenpairs{matrix.diagonal}, [&]() -> FewEigenpairs {
    std::vector<Index> positions(wanted.size() + 2, 0);
    std::iota(positions.begin() + 1, positions.end(), wanted.begin);
    positions.back() = n - 1;
    std::vector<double> found = bisect_eigenvalues(stream, matrix, positions);
    // Searches for equal eigenvalues may end a rounding apart, in either order.
    std::ranges::sort(found);
    std::vector<double> all(n, found.back());
    std::fill_n(all.begin(), wanted.begin, found.front());
    const std::span selected = std::span(found).subspan(1, wanted.size());
    std::ranges::copy(selected, all.begin() + wanted.begin);
    if (!has_vectors) return {all};
    Eigenvectors columns =
        inverse_iteration(stream, matrix, selected, std::max(-found.front(), found.back()));
    if (columns.empty()) return {};
    return {all, std::make_shared<const Eigenvectors>(std::move(columns))};
  });
}

void FewEigenpairs::upload(Stream& stream, const DeviceMatrix& to) const {
  const Arena::Scope scope(stream.arena());
  const DeviceMatrix arrived = stream.allocate_dense(to.rows, to.cols);
  const auto generate = [columns = vectors](Index col, const MatrixView& column) {
    store_column((*columns)[col], 1, column);
  };
  stream.upload_generated(generate, arrived);
  stream.copy(arrived, to);
}

void FewEigenpairs::expect_intact(const MatrixView& arrived) const {
  // A device may flush subnormal components to zero, which does no harm.
  const double allowed = safe_minimum(arrived.precision);
  const HostMatrix sent = HostMatrix::zeros(arrived.precision, arrived.rows, 1);
  with_element_type(arrived.precision, [&]<class Element>(Element) {
    for (Index col = 0; col < arrived.cols; ++col) {
      store_column((*vectors)[col], 1, sent);
      for (Index row = 0; row < arrived.rows; ++row) {
        if (!(std::abs(load<Element>(arrived, row, col) - load<Element>(sent, row, 0)) <= allowed))
          throw failed_check();
      }
    }
  });
}

}  // namespace offblas
