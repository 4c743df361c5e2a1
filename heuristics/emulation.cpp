#include "heuristics/emulation.hpp"

namespace offblas {
namespace {

constexpr Seconds kEmulationLaunchesSeconds = 80e-6;

// Data that needs more moduli, or the native multiply after all, takes longer than the model says.
constexpr double kLeastEmulationGain = 1.15;

}  // namespace

// Each element of an operand is converted, and each of the result is reconstructed.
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
    // A cut of the depth repeats the reconstruction, which takes about twice as long for each
    // element as the conversion that a cut of a side repeats.
    Index& side = sizes.m > sizes.n ? sizes.m : sizes.n;
    Index& longest = sizes.k > 2 * side || side <= granule ? sizes.k : side;
    if (longest <= granule) return std::nullopt;
    halve(longest);
  }
  if (rate(precision, sizes) < kLeastEmulationGain * native_flops_rate) return std::nullopt;
  return sizes;
}

}  // namespace offblas
