#include "kernels/emulation/int8_kernel.hpp"

#include <fmt/format.h>

#include <bit>

namespace offblas {

std::optional<std::string> broken_rule(const Int8Kernel& int8) {
  const auto [form, tile_m, tile_n, tile_k, item_m, item_n, stages, subgroup_size] = int8;
  for (const int size : {tile_m, tile_n, tile_k, item_m, item_n, subgroup_size}) {
    if (size < 1 || size > 256 || !std::has_single_bit(static_cast<unsigned>(size)))
      return "tile, item and sub-group sizes must be powers of two up to 256";
  }
  if (tile_m < 4 * kEmulationGroupSide || tile_n < kEmulationGroupSide || tile_k < 32)
    return "a tile must be at least 64 x 16 x 32";
  if (item_m > tile_m || item_n > tile_n) return "an item must fit in a tile";
  // Reports `rule` as broken unless its condition holds.
  const auto unless = [](bool holds, const char* rule) {
    return holds ? std::nullopt : std::optional<std::string>(rule);
  };
  const bool suits_nvidia = tile_m == 256 && tile_n == 128 && subgroup_size == 32 && stages <= 8;
  switch (form) {
    case Int8Form::portable:
      return unless(
          item_m >= 8 && subgroup_size == 1 && stages == 0,
          "the portable form needs an item_m of at least 8, sub-groups of 1, and no stages");
    case Int8Form::mma_sync:
      return unless(suits_nvidia && item_m == 64 && item_n == 64 && stages >= 2,
                    "mma_sync needs tiles of 256 x 128, items of 64 x 64, sub-groups of 32, and 2 "
                    "to 8 stages");
    case Int8Form::wgmma:
      return unless(
          suits_nvidia && item_m == 256 && item_n == 16 && stages >= 4,
          "wgmma needs tiles of 256 x 128, items of 256 x 16, sub-groups of 32, and 4 to 8 stages");
    case Int8Form::rdna3:
    case Int8Form::rdna4:
      return unless(std::min(item_m, item_n) >= 16 && subgroup_size == 32 && stages == 0,
                    "RDNA needs items of at least 16 x 16, sub-groups of 32, and no stages");
    case Int8Form::intel:
      return unless(
          (subgroup_size == 8 || subgroup_size == 16) && item_m >= 8 && item_n >= subgroup_size &&
              stages == 0,
          "Intel's form needs sub-groups of 8 or 16, items of at least 8 x that, and no stages");
  }
  return "there is no such form";
}

std::string describe(const Int8Kernel& int8) {
  return fmt::format("int8 {} {}x{}x{}, item {}x{}, {} stages",
                     kInt8FormNames.at(static_cast<std::size_t>(int8.form)), int8.tile_m,
                     int8.tile_n, int8.tile_k, int8.item_m, int8.item_n, int8.stages);
}

std::string build_options(const Int8Kernel& int8, const KernelParameters& kernel,
                          Precision precision) {
  return fmt::format(
      "-cl-std=CL1.2 -DPARTS={} -DPANEL_M={} -DPANEL_N={} -DTILE_M={} -DTILE_N={} -DTILE_K={} "
      "-DITEM_M={} -DITEM_N={} -DSTAGES={} -DSUBGROUP={} -DRDNA={} -DSIDE={} -DMAX_MODULI={}",
      parts(precision), kernel.tile_m, kernel.tile_n, int8.tile_m, int8.tile_n, int8.tile_k,
      int8.item_m, int8.item_n, int8.stages, int8.subgroup_size,
      int8.form == Int8Form::rdna4 ? 4 : 3, kEmulationGroupSide, kMaxModuli);
}

}  // namespace offblas
