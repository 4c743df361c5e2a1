#pragma once

#include <array>
#include <atomic>

#include "problem/precision.hpp"

namespace offblas {

// The kinds of work that a trace tells apart.
enum class Activity : std::uint8_t {
  // Work on the threads of the client process.
  call,
  copy_in,
  copy_out,
  check,
  first_touch,
  host_work,

  // Transfers between host and device memory.
  upload,
  download,

  // Kernels on the device.
  pack,
  multiply,
  emulate,
  reduce,
  triangle,
  copy,
  panel,
  laswp,
  gemv,
  checksum,
};

// One interval of work in a trace, with its start and end on the host's clock.
struct Span {
  Activity activity;
  int track;  // The row of the trace: a thread's number, or for a kernel its queue's number.
  Seconds start, end;
  Index bytes;  // The size of the data that was copied or computed.
};

// A log in shared memory of what the client and the worker did during one call, and when. It is
// filled only for OFFBLAS_TRACE, and while the device's speed is being calibrated.
struct Timeline {
  static constexpr std::size_t kMaxSpans = 49'152;

  // With `= default`, value-initialisation would zero `spans`, and so allocate all its pages.
  // NOLINTNEXTLINE(modernize-use-equals-default)
  Timeline() {}

  // Appends a span, or drops it if the log is full. Any thread of either process may call this.
  void add(const Span& span) {
    if (const std::size_t at = count++; at < kMaxSpans) spans[at] = span;
  }

  // Nonzero while the client's threads are to record spans. An int is used because the worker could
  // overwrite this shared memory, and a bool with a value other than 0 or 1 is undefined.
  int is_on = 0;
  std::atomic<std::size_t> count = 0;
  std::array<Span, kMaxSpans> spans;
};

}  // namespace offblas
