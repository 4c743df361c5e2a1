#pragma once

#include <array>
#include <span>

#include "problem/matrix_view.hpp"

namespace offblas {

// What a Problem computes. Together with the shapes of the operands, these four cover level 3 BLAS.
enum class Operation : std::uint8_t {
  product,              // c = alpha * a * b + beta * c, as in gemm, symm and syrk.
  product_and_mirror,   // As `product`, plus the (conjugate) transpose of alpha * a * b: syr2k.
  triangular_multiply,  // c = alpha * a * c, as in trmm.
  triangular_solve,     // c = alpha * inverse(a) * c, as in trsm.
};

// Where one operand (A, B or C) lies for each item of a batched call: at the addresses in a list,
// or, if there is no list, at a fixed stride from the first item's.
struct Repetition {
  const void* const* addresses = nullptr;
  Index stride = 0;  // The distance between consecutive items, in elements.
};

// A call of any BLAS routine that the device can run, in one common form. Layout, transposition and
// side are folded into the three views. Only the stored part of c is written, and with beta zero
// its old contents are ignored, even NaN. For trmm and trsm, a is the triangle, b is the same view
// as c, and beta is zero.
struct Problem {
  Scalar alpha, beta;
  MatrixView a, b, c;
  Operation operation = Operation::product;
  Index count = 1;  // The number of items in a batch. Items differ only in their addresses.
  // For a batch, where a, b and c lie in each item. Null for a single problem.
  const std::array<Repetition, 3>* repetitions = nullptr;

  Precision precision() const { return c.precision; }
  Index m() const { return c.rows; }
  Index n() const { return c.cols; }
  Index k() const { return a.cols; }

  // Whether the result overwrites an input operand, as in trmm and trsm.
  bool is_in_place() const {
    return operation == Operation::triangular_multiply || operation == Operation::triangular_solve;
  }

  // Whether the result depends on the old contents of c. If it does not, the whole problem can be
  // computed again after a failure, even when part of c has been written.
  bool reads_output() const { return is_in_place() || beta != 0.0; }

  // Whether the rows of c must be computed from the last to the first, as in trmm with a lower
  // triangle and trsm with an upper one. In the other order, a row would be overwritten while it is
  // still needed, or used before it is solved.
  bool runs_backward() const {
    return is_in_place() && a.shape.lower == (operation == Operation::triangular_multiply);
  }

  // Whether c must be scaled by alpha before this trmm is split into smaller calls. BLAS libraries
  // apply alpha before the product in trmm, but after it in gemm, which computes the off-diagonal
  // parts. The order makes no difference if alpha is 1 or -1.
  bool needs_alpha_first() const {
    return operation == Operation::triangular_multiply && alpha != 1.0 && alpha != -1.0;
  }

  // Whether a size or alpha is zero, so that there is no product to compute. BLAS then promises not
  // to read a and b.
  bool is_degenerate() const {
    return m() == 0 || n() == 0 || k() == 0 || count == 0 || alpha == 0.0;
  }

  // The number of matrix products that the problem adds up: two for syr2k and her2k, else one.
  Index terms() const { return operation == Operation::product_and_mirror ? 2 : 1; }

  // The real floating-point operations of all items. A triangular operand or result halves them.
  double flops() const {
    const double share = is_in_place() || !c.shape.is_general() ? 0.5 : 1;
    return share * static_cast<double>(flops_per_term(precision()) * terms() * count) *
           static_cast<double>(m()) * static_cast<double>(n()) * static_cast<double>(k());
  }

  // The equivalent problem that computes the transpose of c, as transpose(b) * transpose(a). The
  // result describes a single item: the batch fields are not copied.
  Problem transposed() const {
    return {alpha, beta, b.transposed(), a.transposed(), c.transposed(), operation};
  }

  // The item of a batch with the given index, as a single problem.
  Problem item(Index index) const;

  // One of the terms() plain products that give this problem's result when run in order. Term 0
  // applies beta, and term 1 adds the transposed product of syr2k or her2k.
  Problem term(Index index) const;
};

// The problem c = alpha * a * b + beta * c, with its parameters in the order of gemm's.
inline Problem gemm_problem(Scalar alpha, const MatrixView& a, const MatrixView& b, Scalar beta,
                            const MatrixView& c) {
  return {.alpha = alpha, .beta = beta, .a = a, .b = b, .c = c};
}

// The problem c = factor * c. Its alpha is zero, so a and b are placeholders that stay unread.
inline Problem scaling(Scalar factor, const MatrixView& c) {
  return {/*alpha=*/0, /*beta=*/factor, c, c, c};
}

// The problem c = alpha * triangle * c (trmm), or c = alpha * inverse(triangle) * c (trsm).
inline Problem in_place(Operation operation, Scalar alpha, const MatrixView& triangle,
                        const MatrixView& c) {
  return {.alpha = alpha, .beta = 0, .a = triangle, .b = c, .c = c, .operation = operation};
}

// The independent problems of one BLAS call: a single problem, or one for each group of a batch.
using Job = std::span<const Problem>;

// The total size in bytes of a problem's stored operands, over all items of a batch. B is not
// counted if it is the same memory as A, as in syrk.
double operand_bytes(const Problem& problem);

}  // namespace offblas
