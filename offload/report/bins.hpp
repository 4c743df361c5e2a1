#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace offblas {

// A hash table of counters that takes no lock and no allocation, and is empty when it is all zeros.
template <class Value, std::size_t kSlots>
class Bins {
 public:
  // The value of a key, which is not zero. `begin` is called on a new one. Null if the table is all
  // but full.
  template <class Begin>
  Value* find(std::uint64_t key, Begin begin) {
    constexpr std::size_t kMaxProbes = 32;
    const std::size_t first = key * 0x9e3779b97f4a7c15U >> 40;
    for (std::size_t probe = 0; probe < kMaxProbes; ++probe) {
      Slot& slot = slots_[(first + probe) % kSlots];
      std::uint64_t owner = slot.key;
      if (owner == 0 && slot.key.compare_exchange_strong(owner, key)) {
        begin(slot.value);
      } else if (owner != key) {
        continue;
      }
      return &slot.value;
    }
    return nullptr;
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for (const Slot& slot : slots_) {
      if (const std::uint64_t key = slot.key; key != 0) visit(key, slot.value);
    }
  }

 private:
  struct Slot {
    std::atomic<std::uint64_t> key;
    Value value;
  };

  std::array<Slot, kSlots> slots_;
};

}  // namespace offblas
