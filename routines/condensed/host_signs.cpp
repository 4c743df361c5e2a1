#include "routines/condensed/host_signs.hpp"

#include "host/host_blas.hpp"
#include "offload/verify/rounding.hpp"

namespace offblas {

// The host's routines get the leaf in the caller's precision, since the signs depend on the number
// of iterations.
HostLeafSigns::HostLeafSigns(const Lapack& lapack, const Condensed& matrix,
                             const Subproblem& leaf) {
  const InsideHostBlas inside;
  with_element_type(matrix.precision, [&]<class Element>(Element) {
    using Real = RealOf<Element>;
    const auto [begin, end] = leaf.range;
    const Index n = leaf.range.size(), rows = n - (leaf.has_null ? 1 : 0), none = 0;
    std::vector<Real> values(n), beside(n), vectors(n * n), work(4 * n);
    for (Index i = 0; i < n; ++i) {
      values[i] = static_cast<Real>(matrix.diagonal[begin + i]);
      beside[i] = i + 1 < n ? static_cast<Real>(matrix.beside[begin + i]) : 0;
      vectors[i * n + i] = 1;
    }
    Index info = 0;
    if (matrix.is_bidiagonal()) {
      info = lapack.call("real_lasdq", 'U', n - rows, rows, n, none, none, values.data(),
                         beside.data(), vectors.data(), n, work.data(), n, work.data(), n,
                         work.data());
    } else {
      // The cuts at both ends have taken their share of the diagonal.
      if (begin > 0) values.front() -= static_cast<Real>(std::abs(matrix.beside[begin - 1]));
      if (end < matrix.order())
        values.back() -= static_cast<Real>(std::abs(matrix.beside[end - 1]));
      info = lapack.call("real_steqr", 'I', n, values.data(), beside.data(), vectors.data(), n,
                         work.data());
    }
    for (Index i = 0; info == 0 && i < rows; ++i) {
      Real largest = 0;
      for (Index at = 0; at < n; ++at) {
        // lasdq gives the right vectors as rows.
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

// The host's lartg only chooses each rotation's sign, and the arithmetic is in double precision.
RotatedTranspose::RotatedTranspose(const Lapack& lapack, const Condensed& matrix) : upper_(matrix) {
  for (std::size_t row = 0; row < matrix.beside.size(); ++row) {
    const double kept = upper_.diagonal[row], removed = matrix.beside[row];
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
    upper_.beside[row] = rotation.sine * upper_.diagonal[row + 1];
    upper_.diagonal[row + 1] *= rotation.cosine;
  }
}

// Each run of rotations is multiplied out into a small square, so that the device applies it as one
// product. The last rotation is undone first.
void RotatedTranspose::rotate_back(Stream& stream, const DeviceMatrix& vectors) const {
  constexpr Index kRun = kWidestPanel - 1;
  const DeviceMatrix room = stream.allocate_dense(kRun + 1, kRun + 1);
  const auto undo = [&](Range run) {
    const Index order = run.size() + 1;
    const DeviceMatrix square = room.reshaped(order, order);
    // The upload has its own copy, since after a fault it may outlast this object.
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
