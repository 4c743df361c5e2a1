#pragma once

#include "kernels/emulation/int8_kernel.hpp"

namespace offblas {

// The sizes of a product of an m x k matrix and a k x n matrix.
struct ProductSizes {
  Index m, n, k;
};

// Decides which of a call's double-precision multiplies are emulated on the GPU's int8 matrix
// units, and predicts their speed and workspace.
struct Emulation {
  Int8Kernel kernel;
  // The whole device's emulated flops per second in a huge product, and the value of m, n or k at
  // which that rate halves while the other two are huge.
  double flops_rate = 0, half_rate_size = 0;
  // The rate of the native fp64 kernel, which emulation must beat. Zero forces emulation.
  double native_flops_rate = 0;
  Index room = 0;  // The largest workspace that one emulated multiply may use, in bytes.

  // The emulation kernels are built by default only if their peak rate is more than this multiple
  // of the native rate, since building another OpenCL program takes time.
  static constexpr double kClearGain = 1.5;

  // The predicted flops per second of one emulated multiply of these sizes, overheads included.
  double rate(Precision precision, const ProductSizes& sizes) const;

  // The device workspace that one emulated multiply of these sizes needs.
  Index bytes(Precision precision, const ProductSizes& sizes) const {
    return EmulationLayout(kernel, precision, sizes.m, sizes.n, sizes.k).bytes();
  }

  // Cuts a multiply into parts that each fit in `room`, and returns the sizes of a part. Returns
  // nothing if the multiply should run natively, because no part fits or emulation is not clearly
  // faster. Every part begins at a multiple of `granule`, so that it lines up with the kernel's
  // tiles.
  std::optional<ProductSizes> parts_of(Precision precision, ProductSizes sizes,
                                       Index granule) const;

  bool operator==(const Emulation&) const = default;
};

}  // namespace offblas
