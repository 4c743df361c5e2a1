#pragma once

#include <array>
#include <atomic>

#include "problem/precision.hpp"

namespace offblas {

enum class Activity : std::uint8_t {
  // On the program's threads.
  call,
  copy_in,
  copy_out,
  check,
  first_touch,
  host_work,
  // On the link.
  upload,
  download,
  // On the device.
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

struct Span {
  Activity activity;
  int track;  // The thread, or the queue of a kernel.
  Seconds start, end;
  Index bytes;
};

// What both processes did during one call, for OFFBLAS_TRACE or a calibration.
struct Timeline {
  static constexpr std::size_t kMaxSpans = 49'152;

  // NOLINTNEXTLINE(modernize-use-equals-default): that would touch the pages of `spans`.
  Timeline() {}

  void add(const Span& span) {
    if (const std::size_t at = count++; at < kMaxSpans) spans[at] = span;
  }

  int is_on = 0;  // For the client's threads. No bool, which the worker could leave invalid.
  std::atomic<std::size_t> count = 0;
  std::array<Span, kMaxSpans> spans;
};

}  // namespace offblas
