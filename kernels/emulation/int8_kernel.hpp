#pragma once

#include <array>

#include "kernels/parameters.hpp"

namespace offblas {

enum class Int8Form : std::uint8_t { portable, mma_sync, wgmma, rdna3, rdna4, intel };
inline constexpr std::array kInt8FormNames{"portable", "mma_sync", "wgmma",
                                           "rdna3",    "rdna4",    "intel"};

// One variant of the product of residues, by which double precision is emulated. Sizes are as in
// KernelParameters.
struct Int8Kernel {
  Int8Form form = Int8Form::portable;
  int tile_m = 0, tile_n = 0, tile_k = 0;
  int item_m = 0, item_n = 0;  // A sub-group's share of the tile.
  int stages = 0;
  int subgroup_size = 1;

  int group_items() const { return tile_m / item_m * (tile_n / item_n) * subgroup_size; }

  bool operator==(const Int8Kernel&) const = default;
};

inline constexpr Index kMaxModuli = 20;

// In reals. Sums of products of residues then stay under 2^29.
inline constexpr Index kMaxEmulatedDepth = 32768;

// Keeps the grids within what every device allows.
inline constexpr Index kMaxEmulatedSide = 1 << 19;

// The side of a work-group of the kernels beside the product. It divides every tile.
inline constexpr Index kEmulationGroupSide = 16;

std::optional<std::string> broken_rule(const Int8Kernel& int8);
std::string describe(const Int8Kernel& int8);
std::string build_options(const Int8Kernel& int8, const KernelParameters& kernel,
                          Precision precision);

// The workspace of one product, as common.cl lays it out. Sizes count reals, in whole tiles.
struct EmulationLayout {
  EmulationLayout(const Int8Kernel& int8, Precision precision, Index m, Index n, Index k)
      : rows(round_up(m * parts(precision), int8.tile_m)),
        cols(round_up(n, int8.tile_n)),
        depth(round_up(k * parts(precision), int8.tile_k)) {}

  Index bytes() const {
    constexpr Index kHeaderBytes = 256, kLineBytes = 32;
    return kHeaderBytes + kLineBytes * (rows + cols) +
           kMaxModuli * ((rows + cols) * depth + rows * cols);
  }

  Index rows, cols, depth;
};

}  // namespace offblas
