#pragma once

#include <vector>

#include "offload/device_blas/stream.hpp"
#include "problem/decoding.hpp"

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
    return {.form = Form::bidiagonal, .diagonal = std::move(values), .beside = {}};
  }

  Index order() const { return std::ssize(diagonal); }
  bool is_bidiagonal() const { return form == Form::bidiagonal; }

  Magnitudes magnitudes() const;

  // Whether an element beside the diagonal is little more than a rounding error. The reflector that
  // made it was then made from such errors, which are often all alike.
  bool nearly_splits() const;

  // The norm of the part of each column, or row, that the reduction has reflected.
  std::vector<double> column_lengths() const;

  // The same matrix with zeros for the elements beside the diagonal that are negligible beside
  // their neighbours on it.
  Condensed split_where_negligible() const;

  // The squares on the diagonal between which the matrix has exact zeros.
  std::vector<Range> blocks() const;

  // Whether one of those is this small, and holds more than a single zero.
  bool has_separate_block_of_up_to(Index largest_order) const;

  // At least the 2-norm, and at most three times that.
  double norm_bound() const { return (is_bidiagonal() ? 2 : 3) * magnitudes().largest; }

  // For the equation that ties this matrix to one whose longer side is `order`.
  Tolerance residual_tolerance(Index order) const {
    return {.measure = Tolerance::Measure::unitary_residual, .norm = norm_bound(), .order = order};
  }

  // Its product with a probe product. The host takes it, so a check that goes through it holds of
  // the numbers that the host has.
  DeviceMatrix times(Stream& stream, const DeviceMatrix& probes, Op op = Op::none) const;

  Form form = Form::tridiagonal;
  Precision precision = Precision::f64;  // Of the matrix that was reduced.
  std::vector<double> diagonal, beside;
};

// Gives the caller reals in this precision, divided by `factor`.
void store_reals(std::span<const double> values, double factor, Precision precision, void* to);

// Writes reals times `factor` into the top of a column, in the precision of that column.
void store_column(std::span<const double> values, double factor, const MatrixView& to);

// Applies a Givens rotation to a pair of numbers.
inline void rotate(double& first, double& second, double cosine, double sine) {
  const double old = first;
  first = cosine * old + sine * second;
  second = cosine * second - sine * old;
}

}  // namespace offblas
