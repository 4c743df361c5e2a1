#pragma once

#include <cstdint>

namespace offblas {

// What a check makes of a result from the device. All but the first leave the work to the host.
enum class Verdict : std::uint8_t {
  right,
  unusual,   // No fault of the device's, but the data is such that only the host's answer will do.
  delicate,  // No fault either, but the host's method is more accurate on such data.
  doubtful,  // Its error is larger than rounding tends to be, but not than rounding can be.
  wrong,
};

}  // namespace offblas
