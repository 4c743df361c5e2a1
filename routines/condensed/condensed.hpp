#pragma once

#include <vector>

#include "offload/device_blas/stream.hpp"
#include "problem/decoding.hpp"

namespace offblas {

// The host's copy of the "condensed" matrix to which sytrd or gebrd reduces a dense one: real, and
// either symmetric tridiagonal or upper bidiagonal. It is scaled so that its norm is not far from
// 1. In a dry run, which plans a call without any data, all its elements are zero.
struct Condensed {
  enum class Form : bool { tridiagonal, bidiagonal };

  // Downloads the diagonal and the off-diagonal from the device, and multiplies them by `factor`.
  // The reduced matrix had `rows` rows, and elements below 4 after scaling, which bounds the
  // result. Throws DeviceFault if an element exceeds that bound or is not real.
  static Condensed fetch(Stream& stream, Form form, const std::array<DeviceMatrix, 2>& diagonals,
                         Index rows, double factor = 1);

  // A diagonal matrix, held as a bidiagonal one with an empty off-diagonal.
  static Condensed of_diagonal(std::vector<double> values) {
    return {.form = Form::bidiagonal, .diagonal = std::move(values), .off_diagonal = {}};
  }

  Index order() const { return std::ssize(diagonal); }
  bool is_bidiagonal() const { return form == Form::bidiagonal; }

  Magnitudes magnitudes() const;

  // Whether some off-diagonal element is little more than a rounding error, so that the matrix
  // almost splits into independent blocks. The Householder reflector that produced that element was
  // built from rounding errors, which are often all alike, so checks need a wider tolerance.
  bool nearly_splits() const;

  // For each Householder reflector of the reduction, the norm of the part of a column or row from
  // which it was built. That norm is the magnitude of the element that the reflector has left.
  std::vector<double> column_lengths() const;

  // Returns a copy in which each off-diagonal element is set to zero if it is negligible compared
  // with its two neighbours on the diagonal.
  Condensed split_where_negligible() const;

  // The index ranges of the independent diagonal blocks, which exact zeros on the off-diagonal
  // separate.
  std::vector<Range> blocks() const;

  // Whether some independent diagonal block has at most `largest_order` rows, not counting blocks
  // that are a single zero.
  bool has_separate_block_of_up_to(Index largest_order) const;

  // An upper bound on the matrix's 2-norm, which is at most three times too large.
  double norm_bound() const { return (is_bidiagonal() ? 2 : 3) * magnitudes().largest; }

  // The tolerance for checking that the original matrix equals this one times its unitary factors.
  // `order` is the larger dimension of the original matrix.
  Tolerance residual_tolerance(Index order) const {
    return {.measure = Tolerance::Measure::unitary_residual, .norm = norm_bound(), .order = order};
  }

  // Returns op(matrix) * probes on the device, where `probes` are a check's random vectors or a
  // product with them. The host does the multiplication, so a check that includes this product
  // verifies the host's copy of the matrix, from which the results are computed.
  DeviceMatrix times(Stream& stream, const DeviceMatrix& probes, Op op = Op::none) const;

  Form form = Form::tridiagonal;
  // The precision of the caller's matrix. The elements here are doubles in any case.
  Precision precision = Precision::f64;
  std::vector<double> diagonal, off_diagonal;
};

// Views an array of doubles as a matrix of one column.
inline MatrixView as_column(std::span<const double> values) {
  return col_major(Precision::f64, values.data(), std::ssize(values), 1, std::ssize(values));
}

// Divides `values` by the power of two `factor`, and stores them in the caller's real array `to`:
// as floats or doubles, according to `precision`.
void store_reals(std::span<const double> values, double factor, Precision precision, In to);

// Stores factor * values in the first rows of the contiguous column `to`, converted to its
// precision.
void store_column(std::span<const double> values, double factor, const MatrixView& to);

// Applies a Givens rotation to a pair of numbers.
inline void rotate(double& first, double& second, double cosine, double sine) {
  const double old = first;
  first = cosine * old + sine * second;
  second = cosine * second - sine * old;
}

}  // namespace offblas
