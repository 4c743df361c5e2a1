// Computes the tables of constants that the int8 emulation's OpenCL kernels need for the Chinese
// remainder theorem.

#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include "kernels/emulation/int8_kernel.hpp"

namespace offblas {
namespace {

// Integers too long for 64 bits are written in limbs, which are digits in base kLimb = 2^20.
constexpr int kLimbBits = 20;
constexpr Index kLimb = Index{1} << kLimbBits;

// A long integer as its limbs (digits in base kLimb), the lowest first. Limbs are signed, and each
// lies within kLimb / 2 of zero.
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

// Returns the number closest to zero that is congruent to a non-negative `value` modulo `modulus`.
Index nearest_residue(Index value, Index modulus) {
  return (value + modulus / 2) % modulus - modulus / 2;
}

// Chooses kMaxModuli pairwise coprime moduli greedily, counting down from 256, which is the largest
// modulus whose residues fit in a byte.
std::vector<Index> coprime_moduli() {
  std::vector<Index> moduli;
  for (Index next = 256; std::ssize(moduli) < kMaxModuli; --next) {
    if (std::ranges::all_of(moduli, [&](Index each) { return std::gcd(each, next) == 1; }))
      moduli.push_back(next);
  }
  return moduli;
}

// Returns the OpenCL initialiser of the struct Modulus, which common.cl describes, for one modulus.
std::string modulus_initialiser(Index modulus) {
  std::array<Index, 3> limb_weights{};
  for (Index power = 1; Index & weight : limb_weights)
    weight = nearest_residue(power = power * kLimb % modulus, modulus);
  return fmt::format("{{{}, {}u, {}, {{{}}}}}, ", modulus, ceil_div(Index{1} << 39, modulus),
                     round_up(Index{1} << 29, modulus) + 128, fmt::join(limb_weights, ", "));
}

// Returns the OpenCL initialiser of the struct Weight in reconstruct.cl for the modulus `own`. By
// the Chinese remainder theorem, its weight is an integer that is 1 modulo `own`, and 0 modulo all
// the other `moduli`. The first field is the weight divided by the product of all moduli, in units
// of 1 / kLimb.
std::string weight_initialiser(std::span<const Index> moduli, Index own) {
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
  std::string modulus_entries, weights, products, reaches;
  Limbs product{1};
  // `bits` is log2 of the largest magnitude that an integer result may have. That stays 2% below
  // half the product of the moduli, so that the approximate quotient in reconstruct.cl rounds
  // correctly.
  double bits = std::log2(0.98 / 2);
  for (std::size_t count = 1; count <= moduli.size(); ++count) {
    const Index last = moduli[count - 1];
    modulus_entries += modulus_initialiser(last);
    for (const Index own : std::span(moduli).first(count))
      weights += weight_initialiser(std::span(moduli).first(count), own);
    product = times(product, last);
    products += fmt::format("{{{}}}, ", fmt::join(product, ", "));
    bits += std::log2(last);
    // A row and a column may each have a 2-norm of up to the square root of that magnitude. The
    // table holds the norm's log2, in 256ths.
    reaches += fmt::format("{}, ", static_cast<int>(256 * bits / 2));
  }
  return fmt::format(
      "#define LIMB_BITS {}\n#define LIMBS {}\n#define MODULI_TABLE {}\n#define WEIGHTS_TABLE {}\n"
      "#define PRODUCTS_TABLE {}\n#define REACHES_TABLE {}\n",
      kLimbBits, product.size(), modulus_entries, weights, products, reaches);
}

}  // namespace offblas
