#pragma once

#include <array>
#include <cstddef>

#include "problem/magnitudes.hpp"

namespace offblas {

// Copies many runs of memory that nobody will read soon. One core's speed is bound by how many
// cache misses it keeps in flight, so four runs advance together while the next four are
// prefetched, and stores bypass the cache. All is written by the time it is destroyed.
class StreamCopy {
 public:
  StreamCopy() = default;

  // Also merges the magnitudes of what it copies into `seen`, while that is in registers.
  StreamCopy(Precision precision, Magnitudes& seen) : precision_(precision), seen_(&seen) {}

  StreamCopy(const StreamCopy&) = delete;
  StreamCopy& operator=(const StreamCopy&) = delete;
  ~StreamCopy() { finish(); }

  void add(std::byte* to, const std::byte* from, std::size_t bytes);
  void finish();

  // It has copied all but this many of the bytes that were added.
  static constexpr Index kLongestLag = 32 << 10;

  // Whole cache lines of the destination.
  struct Segment {
    std::byte* to = nullptr;
    const std::byte* from = nullptr;
    std::size_t bytes = 0;
  };
  using Group = std::array<Segment, 4>;

 private:
  void advance();
  void copy_plainly(std::byte* to, const std::byte* from, std::size_t bytes);

  Precision precision_{};
  Magnitudes* seen_ = nullptr;
  Group current_{}, next_{};
  std::size_t next_count_ = 0;
};

}  // namespace offblas
