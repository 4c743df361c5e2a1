#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include "problem/precision.hpp"

namespace offblas {

// The implementations of the multiply kernel. `portable` is plain OpenCL C, `matrix_unit` uses
// NVIDIA's tensor cores, and `mfma` uses AMD's fp64 matrix units. `pack_only` has no multiply at
// all: it serves double precision on a device without fp64, where every product is emulated on int8
// units.
enum class KernelForm : std::uint8_t { portable, matrix_unit, mfma, pack_only };
// The names of the KernelForm values in a profile's JSON, in order. A profile cannot name
// `pack_only`.
inline constexpr std::array kKernelFormNames{"portable", "matrix_unit", "mfma"};

// The compile-time parameters of the multiply kernel, and of the packing that feeds it. One set of
// values is called a variant. Sizes count reals: a complex element takes two rows and two depth
// indices, where the depth is GEMM's k dimension.
struct KernelParameters {
  KernelForm form = KernelForm::portable;
  // The rows and columns of a tile, the block of the result that one work-group computes.
  int tile_m = 0, tile_n = 0;
  // The number of depth indices that the kernel's main loop consumes in one step.
  int tile_k = 0;
  // The rows and columns of the tile that one work-item computes or, on matrix units, one warp.
  int item_m = 0, item_n = 0;
  // The number of steps of the operands that are buffered in local memory. With 0, the kernel reads
  // straight from global memory, through the cache.
  int stages = 0;
  // Portable form only: the number of reals in the OpenCL vectors that the kernel loads and sums.
  int vector_width = 2;
  // NVIDIA only: the rows of one matrix instruction. 8 selects Ampere's mma.sync, 16 the mma.sync
  // of Hopper and later, and 64 Hopper's wgmma.
  int fragment_rows = 16;
  // NVIDIA only: the number of values that each real is packed as. 3 selects the bf16x3 multiply,
  // which splits each float into three bfloat16 numbers. Profiles call this field `pieces`.
  int cells = 1;

  // Whether this variant has multiply and triangle kernels, and does not merely pack operands.
  bool computes() const { return form != KernelForm::pack_only; }

  bool uses_wgmma() const { return form == KernelForm::matrix_unit && fragment_rows == 64; }
  // The number of work-items that together compute one item_m x item_n block: an NVIDIA warp, an
  // AMD wave, or a single work-item.
  int subgroup_size() const {
    return form == KernelForm::matrix_unit ? 32 : form == KernelForm::mfma ? 64 : 1;
  }

  // The number of work-items in a work-group of the multiply kernel.
  int group_items() const { return tile_m / item_m * (tile_n / item_n) * subgroup_size(); }

  // The largest tile dimension. The tile sizes are powers of two, so a block of a matrix that
  // starts at a multiple of the granule starts on a tile boundary in every dimension.
  Index granule() const { return std::max({tile_m, tile_n, tile_k}); }

  bool operator==(const KernelParameters&) const = default;
};

// The only valid variant for double precision on a device without fp64. It packs the operands that
// the int8 emulation reads.
inline constexpr KernelParameters kPackOnlyKernel{.form = KernelForm::pack_only,
                                                  .tile_m = 64,
                                                  .tile_n = 64,
                                                  .tile_k = 16,
                                                  .item_m = 8,
                                                  .item_n = 8};

// Whether the multiply kernel's packed reals and its scaling by alpha and beta are in fp64.
// NVIDIA's matrix-unit kernels finish in fp64 even in single precision, and round the result to
// fp32 last.
inline bool computes_in_double(const KernelParameters& kernel, Precision precision) {
  return is_double(precision) || kernel.form == KernelForm::matrix_unit;
}

// The smallest depth, in reals, at which the bf16x3 multiply uses its bfloat16 terms. A shorter sum
// could be less accurate that way than in fp32, so the kernel computes it in fp64.
inline constexpr Index kMinBf16x3Depth = 1024;

// Validates kernel parameters. Returns a message that states the first rule they break, or nothing
// if they are valid for this precision.
std::optional<std::string> broken_rule(const KernelParameters& kernel, Precision precision);

// The OpenCL compiler options that pass these parameters to the multiply's program, as macros.
std::string build_options(const KernelParameters& kernel, Precision precision);
// A one-line description for people, such as "portable 128x64x16, item 8x8, vector 4, 2 stages".
std::string describe(const KernelParameters& kernel);

// The columns of a leaf: the narrow block of an LU or QR panel that one kernel launch factorises.
inline constexpr Index kLeafColumns = 8;
// The most columns that the kernels can factorise as one panel of an LU, Cholesky or QR.
inline constexpr Index kWidestPanel = 128;
// The number of columns in which one work-group of the laswp kernel swaps rows.
inline constexpr Index kSwappedColumns = 16;
// The number of work-items in a work-group of most LAPACK kernels. Unless the device has NVIDIA's
// matrix units, it follows the multiply kernel's work-group size, which the device is known to run.
int lapack_group_items(const KernelParameters& kernel);
// The number of rows that one work-group computes in the gemv kernel, which checks LAPACK's
// results.
inline Index gemv_group_rows(Index group_items) { return std::max(kLeafColumns, group_items / 32); }

// The side, in elements, of the square tiles in which the tridiagonal and bidiagonal reductions
// multiply a matrix by a vector.
inline Index symv_tile(Precision precision) { return 128 / parts(precision); }
// The number of work-items that multiply one tile by a vector in the tridiagonal and bidiagonal
// reductions. `group_items` is the result of lapack_group_items.
inline Index symv_group_items(Index group_items) { return std::min<Index>(group_items, 256); }
// The number of rows that one work-group takes in the kernels that finish a reflector of the
// tridiagonal or bidiagonal reduction.
inline Index latrd_group_rows(Index group_items) { return std::min<Index>(group_items, 64); }

// The tridiagonal and bidiagonal reductions work on a matrix whose largest element is near 1. They
// treat the part of a column below its leading element as zeros if its 2-norm is under this
// threshold, since its squares may have lost digits to underflow.
inline double negligible_length(Precision precision) {
  return is_double(precision) ? 0x1p-458 : 0x1p-39;
}

// A cooperative kernel factorises an LU or QR panel with many work-groups that run at the same time
// and exchange messages; see lapack/mailbox.cl. These are the work-items in each group, the columns
// that the LU keeps in registers, and the most groups in one launch. The Cholesky kernel that keeps
// its block in registers runs as one group of the same size.
inline constexpr Index kCooperativeItems = 256, kCooperativeLeafColumns = 16,
                       kMaxCooperativeGroups = 128;
// The cooperative kernels rely on these relations to share out messages and columns among
// work-items.
static_assert(kMaxCooperativeGroups <= kCooperativeItems && kCooperativeItems % kWidestPanel == 0 &&
              kCooperativeLeafColumns % (kCooperativeItems / kWidestPanel) == 0);
static_assert(kCooperativeItems == 32 * kLeafColumns &&
              kCooperativeLeafColumns == 2 * kLeafColumns);
// Whether the LAPACK program includes the cooperative panel kernels, whose work-groups exchange
// messages. Only devices that run NVIDIA's matrix-unit multiply get them.
inline bool has_cooperative_kernel(const KernelParameters& kernel) {
  return kernel.form == KernelForm::matrix_unit;
}
// The most rows of a panel that a cooperative kernel can factorise, or 0 if there is no such
// kernel. It needs a work-item for each row, and a compute unit for each work-group so that all run
// at once.
inline Index max_cooperative_rows(const KernelParameters& kernel, Index compute_units) {
  return has_cooperative_kernel(kernel)
             ? kCooperativeItems * std::min(kMaxCooperativeGroups, compute_units)
             : 0;
}

// The OpenCL compiler options for the LAPACK programs, on a device whose multiply kernel is
// `kernel`.
std::string lapack_build_options(const KernelParameters& kernel, Precision precision);

}  // namespace offblas
