#pragma once

#include <array>
#include <span>

#include "problem/matrix_view.hpp"

namespace offblas {

enum class Operation : std::uint8_t {
  product,              // c = alpha * a * b + beta * c
  product_and_mirror,   // The same, plus the (conjugate) transpose of alpha * a * b.
  triangular_multiply,  // c = alpha * a * c
  triangular_solve,     // c = alpha * inverse(a) * c
};

// Where one operand of each item of a batch lies: in a list, or at a stride from the first.
struct Repetition {
  const void* const* addresses = nullptr;
  Index stride = 0;  // In elements.
};

// Any BLAS routine with a device path. Only the stored part of c is written, and with beta zero it
// may hold anything. In the triangular operations b is c, and beta is zero.
struct Problem {
  Scalar alpha, beta;
  MatrixView a, b, c;
  Operation operation = Operation::product;
  Index count = 1;  // The items of a batch, which differ in their addresses alone.
  const std::array<Repetition, 3>* repetitions = nullptr;

  Precision precision() const { return c.precision; }
  Index m() const { return c.rows; }
  Index n() const { return c.cols; }
  Index k() const { return a.cols; }

  bool is_in_place() const {
    return operation == Operation::triangular_multiply || operation == Operation::triangular_solve;
  }

  // If not, the result can be computed again after some of it has been written.
  bool reads_output() const { return is_in_place() || beta != 0.0; }

  // Whether rows must be finished from the last to the first, lest one overwrite what another
  // needs.
  bool runs_backward() const {
    return is_in_place() && a.shape.lower == (operation == Operation::triangular_multiply);
  }

  // Libraries apply alpha first in trmm, but last in the gemm that its parts would become.
  bool needs_alpha_first() const {
    return operation == Operation::triangular_multiply && alpha != 1.0 && alpha != -1.0;
  }

  // Whether there is no product to form, so that a and b must stay unread.
  bool is_degenerate() const {
    return m() == 0 || n() == 0 || k() == 0 || count == 0 || alpha == 0.0;
  }

  Index terms() const { return operation == Operation::product_and_mirror ? 2 : 1; }

  double flops() const {
    const double share = is_in_place() || !c.shape.is_general() ? 0.5 : 1;
    return share * static_cast<double>(flops_per_term(precision()) * terms() * count) *
           static_cast<double>(m()) * static_cast<double>(n()) * static_cast<double>(k());
  }

  // The same product, seen as producing the transpose of c.
  Problem transposed() const {
    return {alpha, beta, b.transposed(), a.transposed(), c.transposed(), operation};
  }

  Problem item(Index index) const;

  // One of the plain products whose sum, in order, is this problem.
  Problem term(Index index) const;
};

// c = factor * c
inline Problem scaling(Scalar factor, const MatrixView& c) { return {0, factor, c, c, c}; }

// c = alpha * triangle * c, or the same with its inverse.
inline Problem in_place(Operation operation, Scalar alpha, const MatrixView& triangle,
                        const MatrixView& c) {
  return {alpha, 0, triangle, c, c, operation};
}

// The independent problems of one call: one, or a batch's groups.
using Job = std::span<const Problem>;

// The bytes that a problem reads and writes, each counted once.
double operand_bytes(const Problem& problem);

}  // namespace offblas
