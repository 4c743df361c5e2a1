#pragma once

#include "problem/shape.hpp"

namespace offblas {

// How a sweep of the QR iteration is divided on the device; see chase.cl. The numbers make a window
// fit in the 32 KiB of local memory that every OpenCL device has.
struct ChainLayout {
  // The values that describe one bulge's two shifts, and those that describe one reflector.
  static constexpr Index kShiftValues = 3, kReflectorValues = 3;

  explicit ChainLayout(Precision precision)
      : bulges(precision == Precision::c128 ? 5 : 8),
        steps(precision == Precision::c128 ? 28 : 36) {}

  // The order of the diagonal block within which a chain moves in one round.
  Index window() const { return 3 * bulges + steps + 1; }

  // The values of all reflectors that a chain makes in one round.
  Index values_per_round() const { return kReflectorValues * bulges * steps; }

  Index bulges;  // The bulges in one chain.
  Index steps;   // The rows by which a chain moves in one round. It is a multiple of four.
};

}  // namespace offblas
