#include "routines/condensed/host_signs.hpp"

#include "host/host_blas.hpp"
#include "offload/verify/rounding.hpp"

namespace offblas {

// The leaf is solved in the caller's precision, as LAPACK would solve it, because the signs depend
// on how many QR iterations run, and that number depends on the precision.
HostLeafSigns::HostLeafSigns(const Lapack& lapack, const Condensed& matrix,
                             const Subproblem& leaf) {
  const InsideHostBlas inside;
  with_element_type(matrix.precision, [&]<class Element>(Element) {
    using Real = RealOf<Element>;
    const auto [begin, end] = leaf.range;
    const Index n = leaf.range.size(), rows = n - (leaf.has_null ? 1 : 0), none = 0;
    std::vector<Real> values(n), off_diagonal(n), vectors(n * n), work(4 * n);
    for (Index i = 0; i < n; ++i) {
      values[i] = static_cast<Real>(matrix.diagonal[begin + i]);
      off_diagonal[i] = i + 1 < n ? static_cast<Real>(matrix.off_diagonal[begin + i]) : 0;
      vectors[i * n + i] = 1;
    }
    Index info = 0;
    if (matrix.is_bidiagonal()) {
      info = lapack.call("real_lasdq", 'U', n - rows, rows, n, none, none, values.data(),
                         off_diagonal.data(), vectors.data(), n, work.data(), n, work.data(), n,
                         work.data());
    } else {
      // Splitting a tridiagonal matrix subtracts the magnitude of the off-diagonal element at the
      // split from the diagonal elements on both sides. The leaf has such a split at each inner
      // end.
      if (begin > 0) values.front() -= static_cast<Real>(std::abs(matrix.off_diagonal[begin - 1]));
      if (end < matrix.order())
        values.back() -= static_cast<Real>(std::abs(matrix.off_diagonal[end - 1]));
      info = lapack.call("real_steqr", 'I', n, values.data(), off_diagonal.data(), vectors.data(),
                         n, work.data());
    }
    for (Index i = 0; info == 0 && i < rows; ++i) {
      Real largest = 0;
      for (Index at = 0; at < n; ++at) {
        // lasdq returns the right singular vectors as rows, and steqr the eigenvectors as columns.
        const Real component = vectors[matrix.is_bidiagonal() ? at * n + i : i * n + at];
        if (std::abs(component) > std::abs(largest)) largest = component;
      }
      vectors_.push_back({values[i], largest < 0});
    }
  });
}

bool HostLeafSigns::is_largest_component_negative(double value) const {
  const auto nearest = std::ranges::min_element(
      vectors_, {}, [&](const Vector& each) { return std::abs(each.value - value); });
  return nearest != vectors_.end() && nearest->is_largest_component_negative;
}

// The host's lartg is called only to learn the sign that it chooses for each Givens rotation. The
// rotation itself is computed here, in double precision.
RotatedTranspose::RotatedTranspose(const Lapack& lapack, const Condensed& matrix) : upper_(matrix) {
  for (std::size_t row = 0; row < matrix.off_diagonal.size(); ++row) {
    const double kept = upper_.diagonal[row], removed = matrix.off_diagonal[row];
    const bool is_negative = with_element_type(matrix.precision, [&]<class Element>(Element) {
      using Real = RealOf<Element>;
      Real cosine = 0, sine = 0, result = 0;
      lapack.call("real_lartg", static_cast<Real>(kept), static_cast<Real>(removed), &cosine, &sine,
                  &result);
      return result < 0;
    });
    const double length = (is_negative ? -1 : 1) * std::hypot(kept, removed);
    const Rotation& rotation = rotations_.emplace_back(
        length != 0 ? Rotation{kept / length, removed / length} : Rotation{1, 0});
    upper_.diagonal[row] = length;
    upper_.off_diagonal[row] = rotation.sine * upper_.diagonal[row + 1];
    upper_.diagonal[row + 1] *= rotation.cosine;
  }
}

// Each run of consecutive Givens rotations is multiplied out on the host into a small square
// matrix, which the device applies with one gemm. The runs are applied from the last to the first.
void RotatedTranspose::rotate_back(Stream& stream, const DeviceMatrix& vectors) const {
  constexpr Index kRun = kWidestPanel - 1;
  const DeviceMatrix room = stream.allocate_dense(kRun + 1, kRun + 1);
  const auto undo = [&](Range run) {
    const Index order = run.size() + 1;
    const DeviceMatrix square = room.reshaped(order, order);
    // The upload's generator gets its own copy of the rotations, because after a device fault it
    // may still be running when this object has been destroyed.
    const std::vector own(rotations_.begin() + run.begin, rotations_.begin() + run.end);
    const auto write_column = [own](Index col, const MatrixView& to) {
      std::array<double, kRun + 1> column{};
      column[col] = 1;
      for (Index row = std::min(col, std::ssize(own) - 1); row >= 0; --row)
        rotate(column[row], column[row + 1], own[row].cosine, -own[row].sine);
      store_column(std::span(column).first(own.size() + 1), 1, to);
    };
    stream.upload_generated(write_column, square);
    const DeviceMatrix rows = vectors.row_range({run.begin, run.begin + order});
    stream.gemm(1, square, rows, 0, rows);
  };
  for_each_part({0, std::ssize(rotations_)}, kRun, undo, /*backward=*/true);
}

}  // namespace offblas
