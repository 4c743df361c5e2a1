#pragma once

#include "kernels/emulation/int8_kernel.hpp"

namespace offblas {

struct ProductSizes {
  Index m, n, k;
};

// Which of a call's multiplies in double precision run on the int8 units.
struct Emulation {
  Int8Kernel kernel;
  double flops_rate = 0, half_rate_size = 0;  // Of the whole device; see EmulationProfile.
  double native_flops_rate = 0;               // Zero if all are to be emulated.
  Index room = 0;                             // In bytes: the largest workspace of one.

  // That ever larger products would have to be emulated at, to be worth another program.
  static constexpr double kClearGain = 1.5;

  double rate(Precision precision, const ProductSizes& sizes) const;

  Index bytes(Precision precision, const ProductSizes& sizes) const {
    return EmulationLayout(kernel, precision, sizes.m, sizes.n, sizes.k).bytes();
  }

  // The sizes of the parts that a multiply is emulated in, or nothing if it is to be native. A part
  // begins at a multiple of `granule`.
  std::optional<ProductSizes> parts_of(Precision precision, ProductSizes sizes,
                                       Index granule) const;

  bool operator==(const Emulation&) const = default;
};

}  // namespace offblas
