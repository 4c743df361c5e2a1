#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace offblas {

// A bin's `detail` must be below this limit.
inline constexpr std::uint32_t kBinDetails = 1U << 24;

// A fixed-size hash table of counters, with linear probing. A bin is identified by a routine's
// index and by 24 bits of `detail`. The table takes no lock and allocates nothing, and zero-filled
// memory is a valid empty table, so it can live in a memory-mapped file.
template <class Value, std::size_t kSlots>
class Bins {
 public:
  // Returns a bin's value, inserting it if need be. `initialise` is called on a newly inserted
  // value. Returns null if the table is too full to take the bin.
  template <class Initialise>
  Value* find_or_insert(std::size_t routine, std::uint32_t detail, Initialise initialise) {
    const std::uint64_t key = (routine + 1) * kBinDetails + detail;
    constexpr std::size_t kMaxProbes = 32;
    // Fibonacci hashing: the multiplier is 2^64 divided by the golden ratio.
    const std::size_t first = key * 0x9e3779b97f4a7c15U >> 40;
    for (std::size_t probe = 0; probe < kMaxProbes; ++probe) {
      Slot& slot = slots_[(first + probe) % kSlots];
      std::uint64_t owner = slot.key;
      if (owner == 0 && slot.key.compare_exchange_strong(owner, key)) {
        initialise(slot.value);
      } else if (owner != key) {
        continue;
      }
      return &slot.value;
    }
    return nullptr;
  }

  // Calls visit(detail, value) for every bin of one routine.
  template <class Visit>
  void for_each(std::size_t routine, Visit visit) const {
    for (const Slot& slot : slots_) {
      const std::uint64_t key = slot.key;
      if (key / kBinDetails == routine + 1) visit(key % kBinDetails, slot.value);
    }
  }

 private:
  struct Slot {
    // The routine's index plus one, above the detail. Zero marks an empty slot.
    std::atomic<std::uint64_t> key;
    Value value;
  };

  std::array<Slot, kSlots> slots_;
};

}  // namespace offblas
