#pragma once

#include "kernels/parameters.hpp"

namespace offblas {

enum class Operand : std::uint8_t { left, right };

// How one operand lies after packing: micro-panels of `micro_panel_rows()` rows, each padded with
// zeros to whole steps of depth. A right operand is packed as its transpose. Arguments count
// elements.
struct PackedLayout {
  KernelParameters kernel;
  Precision precision;
  Operand operand;

  Index computed_bytes() const { return computes_in_double(kernel, precision) ? 8 : 4; }
  Index cell_bytes() const { return kernel.cells > 1 ? 2 : computed_bytes(); }
  Index real_bytes() const { return kernel.cells * cell_bytes(); }
  Index micro_panel_reals() const {
    return operand == Operand::left ? kernel.tile_m : kernel.tile_n;
  }
  Index micro_panel_rows() const {
    return operand == Operand::left ? kernel.tile_m / parts(precision) : kernel.tile_n;
  }
  Index micro_panels(Index rows) const { return ceil_div(rows, micro_panel_rows()); }
  Index steps(Index depth) const { return ceil_div(depth * parts(precision), kernel.tile_k); }
  Index padded_depth(Index depth) const { return steps(depth) * kernel.tile_k / parts(precision); }
  // Several terms lie one behind the other, each from a whole step.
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

// The tiles of a result, each of which is one work-group's.
inline Index tile_count(const KernelParameters& kernel, Precision precision, Index rows,
                        Index cols) {
  return ceil_div(rows * parts(precision), kernel.tile_m) * ceil_div(cols, kernel.tile_n);
}

inline Index tile_bytes(const KernelParameters& kernel, Precision precision) {
  return Index{kernel.tile_m} * kernel.tile_n * element_bytes(precision) / parts(precision);
}

}  // namespace offblas
