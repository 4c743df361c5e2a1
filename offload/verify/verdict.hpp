#pragma once

#include <cstdint>

namespace offblas {

// The outcome of checking a result from the device. With any verdict but `right`, the host computes
// the result instead.
enum class Verdict : std::uint8_t {
  right,
  // The device is not at fault, but the data (such as NaN, or values near overflow) is of a kind
  // for which only the host library's answer will do.
  unusual,
  // The device is not at fault, but the host's algorithm is more accurate on this data.
  delicate,
  // The error is larger than rounding usually causes, but within the worst-case bound.
  doubtful,
  // The error is beyond what rounding can cause, which counts as a fault of the device.
  wrong,
};

}  // namespace offblas
