#pragma once

#include <vector>

#include "offload/device_blas/stream.hpp"

namespace offblas {

// What a reduction leaves of a matrix: a real one that is symmetric and tridiagonal, or upper
// bidiagonal. Its norm is not far from 1. In a dry run its elements are zeros.
struct Condensed {
  enum class Form : bool { tridiagonal, bidiagonal };

  // From a matrix with so many rows, whose elements were under 4 after scaling. The device's lines
  // are multiplied by `factor`. Throws DeviceFault if they cannot be right.
  static Condensed fetch(Stream& stream, Form form, const std::array<DeviceMatrix, 2>& lines,
                         Index rows, double factor = 1);

  static Condensed of_diagonal(std::vector<double> values) {
    return {Form::bidiagonal, std::move(values), {}};
  }

  Index order() const { return std::ssize(diagonal); }
  bool is_bidiagonal() const { return form == Form::bidiagonal; }

  Magnitudes magnitudes() const;

  // Whether an element beside the diagonal is little more than a rounding error. The reflector that
  // made it was then made from such errors, which are often all alike.
  bool nearly_splits(Precision precision) const;

  // At least the 2-norm, and at most three times that.
  double norm_bound() const { return (is_bidiagonal() ? 2 : 3) * magnitudes().largest; }

  // Its product with a probe product. The host takes it, so a check that goes through it holds of
  // the numbers that the host has.
  DeviceMatrix times(Stream& stream, const DeviceMatrix& probes) const;

  Form form = Form::tridiagonal;
  std::vector<double> diagonal, beside;
};

// Gives the caller reals in this precision, divided by `factor`.
void store_reals(std::span<const double> values, double factor, Precision precision, void* to);

}  // namespace offblas
