#pragma once

#include <array>
#include <cstddef>

#include "problem/magnitudes.hpp"

namespace offblas {

// Copies many runs of memory that nobody will read soon. One core's speed is bound by how many
// cache misses it keeps in flight, so four later segments are prefetched while one is copied,
// and stores bypass the cache. All is written by the time it is destroyed.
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

  // How many runs of this length are added after one, before that has been copied.
  static Index lag_in_runs(Index run_bytes);

  // Whole cache lines of the destination.
  struct Segment {
    std::byte* to = nullptr;
    const std::byte* from = nullptr;
    std::size_t bytes = 0;
  };

  // A KeyRange in each lane of a vector. To join them for every segment would slow short runs down.
  struct KeyLanes {
    KeyLanes() { below_smallest.fill(UINT32_MAX); }
    std::array<std::uint32_t, 8> below_smallest{}, largest{};
  };

 private:
  // Copies the oldest segment, to make room.
  void push(const Segment& newest);
  void copy_plainly(std::byte* to, const std::byte* from, std::size_t bytes);

  Precision precision_{};
  Magnitudes* seen_ = nullptr;
  KeyLanes keys_;                   // Of the segments that hold no NaN or Inf, until `finish`.
  std::array<Segment, 8> queue_{};  // A circle.
  std::size_t pushed_ = 0;
};

}  // namespace offblas
