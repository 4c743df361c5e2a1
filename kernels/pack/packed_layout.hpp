#pragma once

#include "kernels/parameters.hpp"

namespace offblas {

// Which factor of the product left * right a matrix is.
enum class Operand : std::uint8_t { left, right };

// The sizes of one operand of the multiply kernel after packing. A packed operand is a sequence of
// micro-panels: contiguous strips, each as many rows as one tile needs, over the whole depth
// (GEMM's k). The depth is padded with zeros to whole steps of tile_k reals. A right operand is
// packed as its transpose, so its columns count as rows here. All `rows` and `depth` arguments
// count matrix elements.
struct PackedLayout {
  KernelParameters kernel;
  Precision precision;
  Operand operand;

  // The size of a real in the kernel's arithmetic, which is also how alpha and beta are passed to
  // it.
  Index computed_bytes() const { return computes_in_double(kernel, precision) ? 8 : 4; }
  // The size of a cell, the unit in which packed operands are stored and addressed: a whole real
  // or, for the bf16x3 multiply, one of a float's three bfloat16 terms.
  Index cell_bytes() const { return kernel.cells > 1 ? 2 : computed_bytes(); }
  // The bytes that one real number takes when it is packed.
  Index real_bytes() const { return kernel.cells * cell_bytes(); }
  // The number of reals that a micro-panel holds for each real depth index.
  Index micro_panel_reals() const {
    return operand == Operand::left ? kernel.tile_m : kernel.tile_n;
  }
  // The number of the operand's rows in one micro-panel. A complex row of the left operand is
  // packed as two real rows.
  Index micro_panel_rows() const {
    return operand == Operand::left ? kernel.tile_m / parts(precision) : kernel.tile_n;
  }
  Index micro_panels(Index rows) const { return ceil_div(rows, micro_panel_rows()); }
  // The number of steps of tile_k reals in which the multiply kernel covers this depth.
  Index steps(Index depth) const { return ceil_div(depth * parts(precision), kernel.tile_k); }
  Index padded_depth(Index depth) const { return steps(depth) * kernel.tile_k / parts(precision); }
  // The packed depth of an operand for a sum of `terms` products, each of this `depth`, as in
  // syr2k. The terms' operands follow one another along the depth, and each starts on a whole step.
  Index depth_of_terms(Index terms, Index depth) const {
    return (terms - 1) * padded_depth(depth) + depth;
  }
  Index micro_panel_bytes(Index depth) const {
    return steps(depth) * kernel.tile_k * micro_panel_reals() * real_bytes();
  }
  Index bytes(Index rows, Index depth) const {
    return micro_panels(rows) * micro_panel_bytes(depth);
  }
};

// The number of tiles in a result of `rows` x `cols` elements. One work-group computes each tile.
inline Index tile_count(const KernelParameters& kernel, Precision precision, Index rows,
                        Index cols) {
  return ceil_div(rows * parts(precision), kernel.tile_m) * ceil_div(cols, kernel.tile_n);
}

// The size of one tile of the result, which is the room that one split-K partial sum takes.
inline Index tile_bytes(const KernelParameters& kernel, Precision precision) {
  return Index{kernel.tile_m} * kernel.tile_n * element_bytes(precision) / parts(precision);
}

}  // namespace offblas
