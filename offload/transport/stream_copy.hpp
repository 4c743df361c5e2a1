#pragma once

#include <array>
#include <cstddef>

#include "problem/magnitudes.hpp"

namespace offblas {

// A memcpy for many runs of memory whose destination will not be read soon. One core's copy speed
// is limited by how many cache misses it keeps in flight, so runs are cut into segments and queued:
// four later segments are prefetched while the oldest is copied, with non-temporal stores that
// bypass the cache. The copy is complete after `finish` or destruction.
class StreamCopy {
 public:
  StreamCopy() = default;

  // A copier that also finds the smallest and largest absolute values of the data while it is in
  // registers, and merges them into `magnitudes`.
  StreamCopy(Precision precision, Magnitudes& magnitudes)
      : precision_(precision), magnitudes_(&magnitudes) {}

  StreamCopy(const StreamCopy&) = delete;
  StreamCopy& operator=(const StreamCopy&) = delete;
  ~StreamCopy() { finish(); }

  // Queues a copy of `bytes` bytes. The copy may not happen until later calls of `add`, or
  // `finish`.
  void add(std::byte* to, const std::byte* from, std::size_t bytes);

  // Copies all segments that are still queued, and makes the stores visible to other cores.
  void finish();

  // The delay of the queue: how many further runs of `run_bytes` bytes must be added before a run
  // has actually been copied.
  static Index lag_in_runs(Index run_bytes);

  // A piece of a run, at most one page long, that covers whole cache lines of the destination.
  struct Segment {
    std::byte* to = nullptr;
    const std::byte* from = nullptr;
    std::size_t bytes = 0;
  };

  // The running minimum and maximum of the copied numbers' keys (the upper 32 bits without the
  // sign; see KeyRange), kept separately for each of the 8 lanes of an AVX2 register. Reducing the
  // lanes after every segment would slow down short runs.
  struct KeyLanes {
    KeyLanes() { below_smallest.fill(UINT32_MAX); }
    std::array<std::uint32_t, 8> below_smallest{}, largest{};
  };

 private:
  // Queues a segment, and copies the oldest queued segment to make room for it.
  void push(const Segment& newest);
  void copy_with_memcpy(std::byte* to, const std::byte* from, std::size_t bytes);

  Precision precision_{};

  // Receives the range of the copied values. Null if that is not wanted.
  Magnitudes* magnitudes_ = nullptr;

  // The range of the values in the segments that hold no NaN or Inf. `finish` merges it into
  // `magnitudes_`.
  KeyLanes keys_;

  // A circular queue of the segments that wait to be copied, indexed by `pushed_`.
  std::array<Segment, 8> queue_{};
  std::size_t pushed_ = 0;
};

}  // namespace offblas
