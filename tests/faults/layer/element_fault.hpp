#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace offblas::test {

// With FAULT="element 0 -", a test and the fault layer share this, in the file FAULT_FIRED.element.
// The layer then spoils one element, at a random place in a transfer or in what a kernel has
// changed.
struct ElementFault {
  enum class Site : std::uint8_t { upload, kernel, download };
  enum class Damage : std::uint8_t { zero, garbage, exponent_bit, offset };

  Site site = Site::upload;
  Damage damage = Damage::zero;
  int real_bytes = 0, parts = 0;
  bool packs_bf16x3 = false;
  double offset = 0;
  std::uint64_t seed = 0;
  std::size_t min_bytes = 0;          // Shorter transfers do not count as events.
  std::atomic<int> wanted_event = 0;  // At that site, from 1. Zero for none.
  std::atomic<int> events = 0;
  std::array<char, 200> account{};  // What the layer has done, for the message of a failure.

  bool has_fired() const { return wanted_event > 0 && events >= wanted_event; }
};

}  // namespace offblas::test
