#include "heuristics/emulation.hpp"

namespace offblas {
namespace {

// The fixed overhead of all the kernel launches that make up one emulated multiply.
constexpr Seconds kEmulationLaunchesSeconds = 80e-6;

// A multiply is emulated only if that is predicted to be this many times faster than native fp64.
// The margin covers data that takes longer than predicted, because it needs more int8 products
// (moduli) than usual or falls back to the native kernel.
constexpr double kLeastEmulationGain = 1.15;

}  // namespace

// Beside the m * n * k work of the int8 products, each element of A and B is converted to integers
// and each element of C is reconstructed from them, which adds the terms in m * k, n * k and m * n.
double Emulation::rate(Precision precision, const ProductSizes& sizes) const {
  const EmulationLayout padded(kernel, precision, sizes.m, sizes.n, sizes.k);
  const auto m = static_cast<double>(padded.rows), n = static_cast<double>(padded.cols),
             k = static_cast<double>(padded.depth);
  const Seconds time = kEmulationLaunchesSeconds +
                       2 * (m * n * k + half_rate_size * (m * n + m * k + n * k)) / flops_rate;
  return static_cast<double>(flops_per_term(precision) * sizes.k) *
         static_cast<double>(sizes.m * sizes.n) / time;
}

std::optional<ProductSizes> Emulation::parts_of(Precision precision, ProductSizes sizes,
                                                Index granule) const {
  const auto halve = [&](Index& size) { size = round_up(ceil_div(size, 2), granule); };
  while (sizes.k * parts(precision) > kMaxEmulatedDepth) halve(sizes.k);
  while (bytes(precision, sizes) > room || std::max(sizes.m, sizes.n) > kMaxEmulatedSide) {
    // Halve the longest size, but k only if it is over twice the longer of m and n. Cutting k
    // repeats the reconstruction of C, which takes about twice as long per element as the
    // conversion of A or B that cutting m or n repeats.
    Index& side = sizes.m > sizes.n ? sizes.m : sizes.n;
    Index& longest = sizes.k > 2 * side || side <= granule ? sizes.k : side;
    if (longest <= granule) return std::nullopt;
    halve(longest);
  }
  if (rate(precision, sizes) < kLeastEmulationGain * native_flops_rate) return std::nullopt;
  return sizes;
}

}  // namespace offblas
