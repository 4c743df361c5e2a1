#pragma once

#include "kernels/parameters.hpp"

namespace offblas {

enum class Factor : std::uint8_t { left, right };

// How one factor lies after packing: panels of `panel_rows()` rows, each padded with zeros to whole
// steps of depth. A right factor is packed as its transpose. Arguments count elements.
struct PackedLayout {
  KernelParameters kernel;
  Precision precision;
  Factor factor;

  Index computed_bytes() const { return computes_in_double(kernel, precision) ? 8 : 4; }
  Index cell_bytes() const { return kernel.pieces > 1 ? 2 : computed_bytes(); }
  Index real_bytes() const { return kernel.pieces * cell_bytes(); }
  Index panel_reals() const { return factor == Factor::left ? kernel.tile_m : kernel.tile_n; }
  Index panel_rows() const {
    return factor == Factor::left ? kernel.tile_m / parts(precision) : kernel.tile_n;
  }
  Index panels(Index rows) const { return ceil_div(rows, panel_rows()); }
  Index steps(Index depth) const { return ceil_div(depth * parts(precision), kernel.tile_k); }
  Index padded_depth(Index depth) const { return steps(depth) * kernel.tile_k / parts(precision); }
  // Several terms lie one behind the other, each from a whole step.
  Index depth_of_terms(Index terms, Index depth) const {
    return (terms - 1) * padded_depth(depth) + depth;
  }
  Index panel_bytes(Index depth) const {
    return steps(depth) * kernel.tile_k * panel_reals() * real_bytes();
  }
  Index bytes(Index rows, Index depth) const { return panels(rows) * panel_bytes(depth); }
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
