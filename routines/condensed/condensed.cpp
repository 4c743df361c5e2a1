#include "routines/condensed/condensed.hpp"

#include "offload/transport/device_fault.hpp"
#include "offload/verify/rounding.hpp"

namespace offblas {

Condensed Condensed::fetch(Stream& stream, Form form, const std::array<DeviceMatrix, 2>& diagonals,
                           Index rows, double factor) {
  Condensed matrix{form, diagonals[0].precision, std::vector<double>(diagonals[0].rows),
                   std::vector<double>(diagonals[1].rows)};
  const auto take = [&](const MatrixView& from, std::vector<double>& to) {
    for (Index row = 0; row < from.rows; ++row) {
      const Scalar value = element_at(from, row, 0);
      to[row] = factor * value.real();
      // No element of the condensed matrix can exceed the norm of the original, which is below 4 *
      // rows. A larger element, a NaN or an imaginary part means that the device has failed.
      if (!(std::abs(to[row]) < 4 * static_cast<double>(rows)) || value.imag() != 0)
        throw failed_check();
    }
  };
  const Future diagonal = stream.read(diagonals[0]), off_diagonal = stream.read(diagonals[1]);
  stream.on_host([&] {
    take(diagonal.get(), matrix.diagonal);
    take(off_diagonal.get(), matrix.off_diagonal);
  });
  return matrix;
}

Magnitudes Condensed::magnitudes() const {
  Magnitudes all = magnitudes_of(as_column(diagonal));
  all.merge(magnitudes_of(as_column(off_diagonal)));
  return all;
}

bool Condensed::nearly_splits() const {
  const double negligible = std::sqrt(unit_roundoff(precision)) * magnitudes().largest;
  return std::ranges::any_of(off_diagonal,
                             [&](double each) { return std::abs(each) < negligible; });
}

std::vector<double> Condensed::column_lengths() const {
  std::vector<double> lengths = off_diagonal;
  if (is_bidiagonal()) lengths.insert(lengths.end(), diagonal.begin(), diagonal.end());
  for (double& length : lengths) length = std::abs(length);
  return lengths;
}

// For a tridiagonal matrix the test is that of LAPACK's stedc, which compares with the geometric
// mean of the two neighbours. Unlike a comparison with the norm, that preserves the small
// eigenvalues of a graded matrix. For a bidiagonal matrix the test uses the smaller neighbour.
Condensed Condensed::split_where_negligible() const {
  Condensed split = *this;
  for (std::size_t i = 0; i < off_diagonal.size(); ++i) {
    const double before = std::abs(diagonal[i]), after = std::abs(diagonal[i + 1]);
    const double neighbours =
        is_bidiagonal() ? std::min(before, after) : std::sqrt(before) * std::sqrt(after);
    if (std::abs(off_diagonal[i]) <= unit_roundoff(precision) * neighbours)
      split.off_diagonal[i] = 0;
  }
  return split;
}

std::vector<Range> Condensed::blocks() const {
  std::vector<Range> all;
  for (Index end = 1; end <= order(); ++end) {
    if (end == order() || off_diagonal[end - 1] == 0)
      all.push_back({all.empty() ? 0 : all.back().end, end});
  }
  return all;
}

bool Condensed::has_separate_block_of_up_to(Index largest_order) const {
  return std::ranges::any_of(blocks(), [&](Range block) {
    return block.size() <= largest_order && (block.size() > 1 || diagonal[block.begin] != 0);
  });
}

DeviceMatrix Condensed::times(Stream& stream, const DeviceMatrix& probes, Op op) const {
  const bool has_above = !is_bidiagonal() || op == Op::none,
             has_below = !is_bidiagonal() || op != Op::none;
  const Index n = order();
  const Future fetched = stream.read(probes);
  const MatrixView factors = stream.decide_on_host(MatrixView{}, [&] { return fetched.get(); });
  const HostMatrix product = stream.host_vector(n * probes.cols, [&](Index at) {
    const Index row = at % n, col = at / n;
    const auto term = [&](double element, Index other) {
      // The column after the probe vectors tracks the magnitudes of the terms in each row, for the
      // check's error bound, so that column is multiplied by the absolute values of the elements.
      return (col < command::kProbeVectors ? element : std::abs(element)) *
             element_at(factors, other, col);
    };
    Scalar sum = term(diagonal[row], row);
    if (has_above && row < std::ssize(off_diagonal)) sum += term(off_diagonal[row], row + 1);
    if (has_below && row > 0) sum += term(off_diagonal[row - 1], row - 1);
    return sum;
  });
  return stream.upload_vector(product).reshaped(n, probes.cols);
}

void store_reals(std::span<const double> values, double factor, Precision precision, In to) {
  const Precision reals = is_double(precision) ? Precision::f64 : Precision::f32;
  store_column(values, 1 / factor, col_major(reals, to, std::ssize(values), 1, std::ssize(values)));
}

void store_column(std::span<const double> values, double factor, const MatrixView& to) {
  with_element_type(to.precision, [&]<class Element>(Element) {
    std::ranges::transform(values, reinterpret_cast<Element*>(to.data), [&](double value) {
      return static_cast<RealOf<Element>>(factor * value);
    });
  });
}

}  // namespace offblas
