#include "routines/condensed/condensed.hpp"

#include "offload/transport/device_fault.hpp"
#include "offload/verify/rounding.hpp"

namespace offblas {

Condensed Condensed::fetch(Stream& stream, Form form, const std::array<DeviceMatrix, 2>& lines,
                           Index rows, double factor) {
  Condensed matrix{form, lines[0].precision, std::vector<double>(lines[0].rows),
                   std::vector<double>(lines[1].rows)};
  if (stream.is_dry()) return matrix;
  const std::array views{stream.verifier().fetch(lines[0]), stream.verifier().fetch(lines[1])};
  stream.verifier().wait();
  const auto read = [&](const MatrixView& from, std::vector<double>& to) {
    with_element_type(from.precision, [&]<class Element>(Element) {
      for (Index row = 0; row < from.rows; ++row) {
        const Element value = get<Element>(from, row, 0);
        to[row] = factor * std::real(value);
        // No element exceeds the norm.
        if (!(std::abs(to[row]) < 4 * static_cast<double>(rows)) || std::imag(value) != 0)
          throw failed_check();
      }
    });
  };
  read(views[0], matrix.diagonal);
  read(views[1], matrix.beside);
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
  const MatrixView product = stream.host_vector(n * probes.cols);
  if (!stream.is_dry()) {
    const MatrixView factors = stream.verifier().fetch(probes);
    stream.verifier().wait();
    with_element_type(product.precision, [&]<class Element>(Element) {
      for (Index at = 0; at < product.rows; ++at) {
        const Index row = at % n, col = at / n;
        const auto term = [&](double element, Index other) {
          // The last column holds the sizes of the terms.
          return (col < command::kProbeVectors ? element : std::abs(element)) *
                 Scalar(get<Element>(factors, other, col));
        };
        Scalar sum = term(diagonal[row], row);
        if (has_above && row < std::ssize(beside)) sum += term(beside[row], row + 1);
        if (has_below && row > 0) sum += term(beside[row - 1], row - 1);
        store(product, at, 0, narrow_to<Element>(sum));
      }
    });
  }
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
