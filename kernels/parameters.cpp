#include "kernels/parameters.hpp"

#include <fmt/format.h>

#include <bit>

#include "kernels/schur/chain_layout.hpp"

namespace offblas {
namespace {

std::optional<std::string> broken_portable_rule(const KernelParameters& kernel) {
  if (kernel.vector_width < 2 || kernel.vector_width > 16) return "vector_width must be 2 to 16";
  if (kernel.stages > 2) return "the portable form has at most 2 stages";
  if (kernel.item_m < kernel.vector_width) return "item_m must be at least vector_width";
  if (kernel.stages > 0 && kernel.item_n < kernel.vector_width) {
    return "with stages, item_n must be at least vector_width";
  }
  if (kernel.tile_n * kernel.tile_k < kernel.vector_width) {
    return "tile_n * tile_k must be at least vector_width";
  }
  return std::nullopt;
}

std::optional<std::string> broken_matrix_unit_rule(const KernelParameters& kernel,
                                                   Precision precision) {
  if (kernel.fragment_rows != 8 && kernel.fragment_rows != 16 && !kernel.uses_wgmma()) {
    return "fragment_rows must be 8, 16 or 64";
  }
  if (kernel.uses_wgmma() && (kernel.cells != 3 || kernel.tile_m != 128 || kernel.tile_n != 128 ||
                              kernel.tile_k != 32 || kernel.group_items() != 256)) {
    return "64 fragment_rows need 3 pieces, tiles of 128 x 128 x 32, and 8 items in each";
  }
  if (kernel.item_m < 16 || kernel.item_n < 8 || kernel.tile_k < 16) {
    return "matrix units need item_m and tile_k of at least 16, and item_n of at least 8";
  }
  if (kernel.stages == 1 || kernel.stages > 8) return "matrix units take 0 or 2 to 8 stages";
  if (kernel.cells == 1) return std::nullopt;
  if (kernel.cells != 3 || is_double(precision))
    return "pieces must be 1, or 3 in single precision";
  if (kernel.tile_k > 64 || kernel.item_n < 16 || kernel.stages == 0) {
    return "3 pieces need a tile_k of at most 64, an item_n of at least 16, and stages";
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> broken_rule(const KernelParameters& kernel, Precision precision) {
  if (!kernel.computes()) {
    if (kernel == kPackOnlyKernel && is_double(precision)) return std::nullopt;
    return "only one variant just packs, in double precision";
  }
  for (const int size : {kernel.tile_m, kernel.tile_n, kernel.tile_k, kernel.item_m, kernel.item_n,
                         kernel.vector_width}) {
    if (size < 1 || size > 256 || !std::has_single_bit(static_cast<unsigned>(size))) {
      return "tile, item and vector sizes must be powers of two up to 256";
    }
  }
  if (kernel.item_m > kernel.tile_m || kernel.item_n > kernel.tile_n) {
    return "an item must fit in a tile";
  }
  if (kernel.tile_k < 2) return "tile_k must be at least 2";
  if (kernel.stages < 0) return "stages must not be negative";
  if (kernel.form == KernelForm::mfma) {
    if (is_double(precision) && std::min(kernel.item_m, kernel.item_n) >= 16 &&
        kernel.tile_k >= 4 && kernel.stages == 0)
      return std::nullopt;
    return "mfma needs double precision, items of at least 16 x 16, a tile_k of at least 4, and no "
           "stages";
  }
  return kernel.form == KernelForm::portable ? broken_portable_rule(kernel)
                                             : broken_matrix_unit_rule(kernel, precision);
}

std::string build_options(const KernelParameters& kernel, Precision precision) {
  return fmt::format(
      "-cl-std=CL1.2 -DPARTS={} -DSTORED_BITS={} -DCOMPUTE_BITS={} -DTILE_M={} -DTILE_N={} "
      "-DTILE_K={} -DITEM_M={} -DITEM_N={} -DSTAGES={} -DVECTOR_WIDTH={} -DFRAGMENT_ROWS={} "
      "-DGRANULE={} -DCELLS={} -DMIN_BF16X3_DEPTH={} -DHOLDS_BITS={:d} -DPANEL_M=TILE_M "
      "-DPANEL_N=TILE_N",
      parts(precision), is_double(precision) ? 64 : 32,
      computes_in_double(kernel, precision) ? 64 : 32, kernel.tile_m, kernel.tile_n, kernel.tile_k,
      kernel.item_m, kernel.item_n, kernel.stages, kernel.vector_width, kernel.fragment_rows,
      kernel.granule(), kernel.cells, kMinBf16x3Depth, !kernel.computes());
}

int lapack_group_items(const KernelParameters& kernel) {
  // A single work-group reads a whole column of a panel, so it needs as many work-items as
  // possible, to keep many loads in flight.
  return kernel.form == KernelForm::matrix_unit ? 1024 : std::clamp(kernel.group_items(), 16, 256);
}

std::string lapack_build_options(const KernelParameters& kernel, Precision precision) {
  const std::string cooperative =
      fmt::format(" -DCOOP_ITEMS={} -DCOOP_LEAF={} -DMAX_GROUPS={}", kCooperativeItems,
                  kCooperativeLeafColumns, kMaxCooperativeGroups);
  const int items = lapack_group_items(kernel);
  return fmt::format(
      "-cl-std=CL1.2 -DPARTS={0} -DSTORED_BITS={1} -DCOMPUTE_BITS={1} -DITEMS={2} -DLEAF={3} "
      "-DWIDEST_PANEL={4} -DSWAPPED_COLUMNS={5} -DGEMV_ROWS={6} -DSYMV_TILE={7} -DSYMV_ITEMS={8} "
      "-DLATRD_LANES={9} -DNEGLIGIBLE_EXPONENT={10} -DCHAIN_BULGES={11} -DCHAIN_STEPS={12}{13}",
      parts(precision), is_double(precision) ? 64 : 32, items, kLeafColumns, kWidestPanel,
      kSwappedColumns, gemv_group_rows(items), symv_tile(precision), symv_group_items(items),
      latrd_group_rows(items), std::ilogb(negligible_length(precision)),
      ChainLayout(precision).bulges, ChainLayout(precision).steps,
      has_cooperative_kernel(kernel) ? cooperative : "");
}

std::string describe(const KernelParameters& kernel) {
  if (!kernel.computes()) return "without fp64";
  if (kernel.form == KernelForm::mfma)
    return fmt::format("mfma {}x{}x{}, item {}x{}", kernel.tile_m, kernel.tile_n, kernel.tile_k,
                       kernel.item_m, kernel.item_n);
  const bool is_portable = kernel.form == KernelForm::portable;
  return fmt::format(
      "{} {}x{}x{}, item {}x{}, {} {}, {} stages{}", is_portable ? "portable" : "matrix-unit",
      kernel.tile_m, kernel.tile_n, kernel.tile_k, kernel.item_m, kernel.item_n,
      is_portable ? "vector" : "fragment", is_portable ? kernel.vector_width : kernel.fragment_rows,
      kernel.stages, kernel.cells > 1 ? ", bf16x3" : "");
}

}  // namespace offblas
