#include "routines/condensed/condensed.hpp"

#include "offload/transport/device_fault.hpp"
#include "offload/verify/rounding.hpp"

namespace offblas {

Condensed Condensed::fetch(Stream& stream, Form form, const std::array<DeviceMatrix, 2>& lines,
                           Index rows, double factor) {
  Condensed matrix{form, std::vector<double>(lines[0].rows), std::vector<double>(lines[1].rows)};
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

bool Condensed::nearly_splits(Precision precision) const {
  const double negligible = std::sqrt(unit_roundoff(precision)) * magnitudes().largest;
  return std::ranges::any_of(beside, [&](double each) { return std::abs(each) < negligible; });
}

DeviceMatrix Condensed::times(Stream& stream, const DeviceMatrix& probes) const {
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
        if (row < std::ssize(beside)) sum += term(beside[row], row + 1);
        if (row > 0 && !is_bidiagonal()) sum += term(beside[row - 1], row - 1);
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

}  // namespace offblas
