#pragma once

#include <array>

#include "kernels/parameters.hpp"

namespace offblas {

// The implementations of the int8 multiply kernel: plain OpenCL C, NVIDIA's mma.sync and wgmma
// instructions, AMD's WMMA on RDNA 3 and RDNA 4, and Intel's matrix units.
enum class Int8Form : std::uint8_t { portable, mma_sync, wgmma, rdna3, rdna4, intel };
// The names of the Int8Form values in a profile's JSON, in order.
inline constexpr std::array kInt8FormNames{"portable", "mma_sync", "wgmma",
                                           "rdna3",    "rdna4",    "intel"};

// The compile-time parameters of the int8 multiply kernel, which multiplies matrices of residues to
// emulate double precision; see docs/emulation.md. Sizes count reals, as in KernelParameters.
struct Int8Kernel {
  Int8Form form = Int8Form::portable;
  // The rows and columns of the result that one work-group computes, and the depth of one step of
  // its main loop.
  int tile_m = 0, tile_n = 0, tile_k = 0;
  // The rows and columns of the tile that one sub-group (warp or wave) computes.
  int item_m = 0, item_n = 0;
  // The number of steps of the operands that are buffered in local memory. Only NVIDIA's forms have
  // any.
  int stages = 0;
  int subgroup_size = 1;

  int group_items() const { return tile_m / item_m * (tile_n / item_n) * subgroup_size; }

  bool operator==(const Int8Kernel&) const = default;
};

// The most moduli that an emulated product can use. Each costs one int8 product and adds almost 8
// bits of range. The emulation declines data that would need more.
inline constexpr Index kMaxModuli = 20;

// The largest depth (GEMM's k), in reals, of one emulated product. It keeps every sum of products
// of int8 residues within 2^29, as the kernels' reduction by a modulus requires.
inline constexpr Index kMaxEmulatedDepth = 32768;

// The most rows or columns in the result of one emulated product. The limit keeps the kernels'
// launch grids within what every device allows.
inline constexpr Index kMaxEmulatedSide = 1 << 19;

// All emulation kernels except the int8 multiply run in square work-groups with this many
// work-items on each side. It divides every valid tile size.
inline constexpr Index kEmulationGroupSide = 16;

// Validates the parameters. Returns a message that states the first rule they break, or nothing if
// they are valid.
std::optional<std::string> broken_rule(const Int8Kernel& int8);
std::string describe(const Int8Kernel& int8);
// The OpenCL compiler options for the emulation's program, which reads operands packed for
// `kernel`.
std::string build_options(const Int8Kernel& int8, const KernelParameters& kernel,
                          Precision precision);

// Returns OpenCL C macros with the emulation's tables: the moduli and, for each number of moduli in
// use, the constants of the Chinese remainder theorem. moduli.cpp computes them.
std::string moduli_source();

// The size of the device workspace for one emulated m x n x k product, which emulation/common.cl
// lays out.
struct EmulationLayout {
  EmulationLayout(const Int8Kernel& int8, Precision precision, Index m, Index n, Index k)
      : rows(round_up(m * parts(precision), int8.tile_m)),
        cols(round_up(n, int8.tile_n)),
        depth(round_up(k * parts(precision), int8.tile_k)) {}

  // The workspace holds a header, a record of norms for each left row and each right column, and,
  // for each modulus, one byte for each real of both operands and of the result.
  Index bytes() const {
    constexpr Index kHeaderBytes = 256, kLineBytes = 32;
    return kHeaderBytes + kLineBytes * (rows + cols) +
           kMaxModuli * ((rows + cols) * depth + rows * cols);
  }

  // The product's sizes in reals, rounded up to whole tiles of the int8 kernel.
  Index rows, cols, depth;
};

}  // namespace offblas
