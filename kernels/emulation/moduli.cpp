#include "kernels/emulation/moduli.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include "kernels/emulation/int8_kernel.hpp"

namespace offblas {
namespace {

constexpr int kLimbBits = 20;
constexpr Index kLimb = Index{1} << kLimbBits;

// A whole number by its limbs, the lowest first. Each lies within half a limb of zero.
using Limbs = std::array<Index, 8>;

Limbs times(Limbs number, Index factor) {
  Index carry = 0;
  for (Index& limb : number) {
    limb = limb * factor + carry;
    carry = (limb + kLimb / 2) >> kLimbBits;
    limb -= carry * kLimb;
  }
  return number;
}

Index nearest_residue(Index value, Index modulus) {
  return (value + modulus / 2) % modulus - modulus / 2;
}

// The largest that have no common factor, and whose residues fit in a byte.
std::vector<Index> coprime_moduli() {
  std::vector<Index> moduli;
  for (Index next = 256; std::ssize(moduli) < kMaxModuli; --next) {
    if (std::ranges::all_of(moduli, [&](Index each) { return std::gcd(each, next) == 1; }))
      moduli.push_back(next);
  }
  return moduli;
}

std::string modulus_text(Index modulus) {
  std::array<Index, 3> limb_weights{};
  for (Index power = 1; Index & weight : limb_weights)
    weight = nearest_residue(power = power * kLimb % modulus, modulus);
  return fmt::format("{{{}, {}u, {}, {{{}}}}}, ", modulus, ceil_div(Index{1} << 39, modulus),
                     round_up(Index{1} << 29, modulus) + 128, fmt::join(limb_weights, ", "));
}

// The number that is 1 modulo one of them and 0 modulo the others, and its share of their product.
std::string weight_text(std::span<const Index> moduli, Index own) {
  Limbs others{1};
  Index residue = 1, inverse = 1;
  for (const Index each : moduli) {
    if (each == own) continue;
    others = times(others, each);
    residue = residue * each % own;
  }
  while (residue * inverse % own != 1) ++inverse;
  inverse = nearest_residue(inverse, own);
  return fmt::format("{{{}, {{{}}}}}, ",
                     std::lround(static_cast<double>(inverse * kLimb) / static_cast<double>(own)),
                     fmt::join(times(others, inverse), ", "));
}

}  // namespace

std::string moduli_source() {
  const std::vector<Index> moduli = coprime_moduli();
  std::string each, weights, products, reaches;
  Limbs product{1};
  // A result stays 2% short of half the product, so that a rough quotient rounds the right way.
  double bits = std::log2(0.98 / 2);
  for (std::size_t count = 1; count <= moduli.size(); ++count) {
    const Index last = moduli[count - 1];
    each += modulus_text(last);
    for (const Index own : std::span(moduli).first(count))
      weights += weight_text(std::span(moduli).first(count), own);
    product = times(product, last);
    products += fmt::format("{{{}}}, ", fmt::join(product, ", "));
    bits += std::log2(last);
    reaches += fmt::format("{}, ", static_cast<int>(256 * bits / 2));
  }
  return fmt::format(
      "#define LIMB_BITS {}\n#define LIMBS {}\n#define MODULI_TABLE {}\n#define WEIGHTS_TABLE {}\n"
      "#define PRODUCTS_TABLE {}\n#define REACHES_TABLE {}\n",
      kLimbBits, product.size(), each, weights, products, reaches);
}

}  // namespace offblas
