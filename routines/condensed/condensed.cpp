#include "routines/condensed/condensed.hpp"

#include "offload/transport/device_fault.hpp"
#include "offload/verify/rounding.hpp"

namespace offblas {

Condensed Condensed::fetch(Stream& stream, Form form, const std::array<DeviceMatrix, 2>& lines,
                           Index rows, double factor) {
  Condensed matrix{form, lines[0].precision, std::vector<double>(lines[0].rows),
                   std::vector<double>(lines[1].rows)};
  const auto take = [&](const MatrixView& from, std::vector<double>& to) {
    for (Index row = 0; row < from.rows; ++row) {
      const Scalar value = element_at(from, row, 0);
      to[row] = factor * value.real();
      // No element exceeds the norm.
      if (!(std::abs(to[row]) < 4 * static_cast<double>(rows)) || value.imag() != 0)
        throw failed_check();
    }
  };
  const Future diagonal = stream.read(lines[0]), beside = stream.read(lines[1]);
  stream.on_host([&] {
    take(diagonal.get(), matrix.diagonal);
    take(beside.get(), matrix.beside);
  });
  return matrix;
}

Magnitudes Condensed::magnitudes() const {
  Magnitudes all;
  for (const std::vector<double>* line : {&diagonal, &beside})
    all.merge(
        magnitudes_of(col_major(Precision::f64, line->data(), std::ssize(*line), 1, order())));
  return all;
}

bool Condensed::nearly_splits() const {
  const double negligible = std::sqrt(unit_roundoff(precision)) * magnitudes().largest;
  return std::ranges::any_of(beside, [&](double each) { return std::abs(each) < negligible; });
}

std::vector<double> Condensed::column_lengths() const {
  std::vector<double> lengths = beside;
  if (is_bidiagonal()) lengths.insert(lengths.end(), diagonal.begin(), diagonal.end());
  for (double& length : lengths) length = std::abs(length);
  return lengths;
}

// This is the criterion of LAPACK's stedc. Unlike one that goes by the norm, it spares the small
// eigenvalues of a graded matrix. Beside a singular value, it is the smaller neighbour that counts.
Condensed Condensed::split_where_negligible() const {
  Condensed split = *this;
  for (std::size_t i = 0; i < beside.size(); ++i) {
    const double before = std::abs(diagonal[i]), after = std::abs(diagonal[i + 1]);
    const double neighbours =
        is_bidiagonal() ? std::min(before, after) : std::sqrt(before) * std::sqrt(after);
    if (std::abs(beside[i]) <= unit_roundoff(precision) * neighbours) split.beside[i] = 0;
  }
  return split;
}

std::vector<Range> Condensed::blocks() const {
  std::vector<Range> all;
  for (Index end = 1; end <= order(); ++end) {
    if (end == order() || beside[end - 1] == 0)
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
      // The last column holds the sizes of the terms.
      return (col < command::kProbeVectors ? element : std::abs(element)) *
             element_at(factors, other, col);
    };
    Scalar sum = term(diagonal[row], row);
    if (has_above && row < std::ssize(beside)) sum += term(beside[row], row + 1);
    if (has_below && row > 0) sum += term(beside[row - 1], row - 1);
    return sum;
  });
  return stream.upload_vector(product).reshaped(n, probes.cols);
}

void store_reals(std::span<const double> values, double factor, Precision precision, void* to) {
  with_element_type(precision, [&]<class Element>(Element) {
    std::ranges::transform(values, static_cast<RealOf<Element>*>(to), [&](double value) {
      return static_cast<RealOf<Element>>(value / factor);
    });
  });
}

void store_column(std::span<const double> values, double factor, const MatrixView& to) {
  with_element_type(to.precision, [&]<class Element>(Element) {
    std::ranges::transform(values, reinterpret_cast<Element*>(to.data), [&](double value) {
      return static_cast<RealOf<Element>>(factor * value);
    });
  });
}

}  // namespace offblas
