#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include "problem/precision.hpp"

namespace offblas {

// `matrix_unit` is NVIDIA's, and `mfma` AMD's. The last is for double precision on a device without
// fp64, where every product is emulated.
enum class KernelForm : std::uint8_t { portable, matrix_unit, mfma, pack_only };
inline constexpr std::array kKernelFormNames{"portable", "matrix_unit", "mfma"};

// One variant of the kernels. Sizes count reals; a complex element is two rows and two of depth.
struct KernelParameters {
  KernelForm form = KernelForm::portable;
  int tile_m = 0, tile_n = 0;  // A work-group's share of the result.
  int tile_k = 0;              // The depth of one step.
  int item_m = 0, item_n = 0;  // A work-item's share of the tile; on matrix units, a warp's.
  int stages = 0;              // Steps held in local memory; 0 reads through the cache instead.
  int vector_width = 2;        // Portable form only.
  int fragment_rows = 16;      // Matrix units only: 16 from Hopper on, 8 on Ampere, 64 by wgmma.
  int cells = 1;  // Matrix units only: 3 packs each float as that many bfloat16 numbers.

  bool computes() const { return form != KernelForm::pack_only; }

  bool uses_wgmma() const { return form == KernelForm::matrix_unit && fragment_rows == 64; }
  int subgroup_size() const {
    return form == KernelForm::matrix_unit ? 32 : form == KernelForm::mfma ? 64 : 1;
  }

  int group_items() const { return tile_m / item_m * (tile_n / item_n) * subgroup_size(); }

  // Blocks that start at multiples of this line up with whole tiles in every dimension.
  Index granule() const { return std::max({tile_m, tile_n, tile_k}); }

  bool operator==(const KernelParameters&) const = default;
};

inline constexpr KernelParameters kPackOnlyKernel{KernelForm::pack_only, 64, 64, 16, 8, 8};

// The kernels for matrix units finish in fp64, so a single-precision result is rounded last.
inline bool computes_in_double(const KernelParameters& kernel, Precision precision) {
  return is_double(precision) || kernel.form == KernelForm::matrix_unit;
}

// In reals. Shallower sums of terms can be less accurate than fp32's, so they are made in fp64.
inline constexpr Index kMinBf16x3Depth = 1024;

// The rule that these parameters break, if any.
std::optional<std::string> broken_rule(const KernelParameters& kernel, Precision precision);

std::string build_options(const KernelParameters& kernel, Precision precision);
std::string describe(const KernelParameters& kernel);

// The kernels of the factorisations. Beside a portable multiply, their work-groups follow its
// own, which are known to run.
inline constexpr Index kLeafColumns = 8;
inline constexpr Index kWidestPanel = 128;
inline constexpr Index kSwappedColumns = 16;  // By one work-group.
int lapack_group_items(const KernelParameters& kernel);
inline Index gemv_group_rows(Index group_items) { return std::max(kLeafColumns, group_items / 32); }

// The reductions to condensed form: the side of a tile, the work-items that take one, and the rows
// of a work-group that finishes a column.
inline Index symv_tile(Precision precision) { return 128 / parts(precision); }
inline Index symv_group_items(Index group_items) { return std::min<Index>(group_items, 256); }
inline Index latrd_group_rows(Index group_items) { return std::min<Index>(group_items, 64); }

// In a matrix whose largest element is near 1, the reductions count the part of a column below its
// top as zeros if it is shorter than this, since its squares may have lost digits to underflow.
inline double negligible_length(Precision precision) {
  return is_double(precision) ? 0x1p-458 : 0x1p-39;
}

// On the GPUs that have matrix units, cooperative kernels take the panels of an LU or a QR, if they
// can have a work-item for each row and a compute unit for each group. A Cholesky's has one such
// group.
inline constexpr Index kCooperativeItems = 256, kCooperativeLeafColumns = 16,
                       kMaxCooperativeGroups = 128;
static_assert(kMaxCooperativeGroups <= kCooperativeItems && kCooperativeItems % kWidestPanel == 0 &&
              kCooperativeLeafColumns % (kCooperativeItems / kWidestPanel) == 0);
static_assert(kCooperativeItems == 32 * kLeafColumns &&
              kCooperativeLeafColumns == 2 * kLeafColumns);
inline bool has_cooperative_kernel(const KernelParameters& kernel) {
  return kernel.form == KernelForm::matrix_unit;
}
inline Index max_cooperative_rows(const KernelParameters& kernel, Index compute_units) {
  return has_cooperative_kernel(kernel)
             ? kCooperativeItems * std::min(kMaxCooperativeGroups, compute_units)
             : 0;
}

std::string lapack_build_options(const KernelParameters& kernel, Precision precision);

}  // namespace offblas
