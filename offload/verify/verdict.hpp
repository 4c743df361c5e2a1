#pragma once

namespace offblas {

// What a check makes of a result from the device.
enum class Verdict {
  right,
  wrong,
  unusual,  // No fault of the device's, but the data is such that only the host's answer will do.
};

}  // namespace offblas
