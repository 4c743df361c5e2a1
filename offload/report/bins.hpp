#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace offblas {

// A fixed-size hash table of counters, with linear probing. It takes no lock and allocates nothing,
// and zero-filled memory is a valid empty table, so it can live in a memory-mapped file.
template <class Value, std::size_t kSlots>
class Bins {
 public:
  // Returns the value for `key`, which must not be zero, inserting it if need be. `initialise` is
  // called on a newly inserted value. Returns null if the table is too full to take the key.
  template <class Initialise>
  Value* find_or_insert(std::uint64_t key, Initialise initialise) {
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

  // Calls visit(key, value) for every occupied slot.
  template <class Visit>
  void for_each(Visit visit) const {
    for (const Slot& slot : slots_) {
      if (const std::uint64_t key = slot.key; key != 0) visit(key, slot.value);
    }
  }

 private:
  struct Slot {
    // Zero marks an empty slot.
    std::atomic<std::uint64_t> key;
    Value value;
  };

  std::array<Slot, kSlots> slots_;
};

}  // namespace offblas
