#pragma once

#include <deque>
#include <string>
#include <vector>

#include "problem/precision.hpp"

namespace offblas::cli {

// The content of a file that was written under OFFBLAS_TRACE: the time spans during which each
// thread worked on offloaded calls.
struct TraceFile {
  // Parses a file in Chrome's trace event format. Throws with the cause if the file is unreadable,
  // malformed, too large or without spans.
  static TraceFile read(const std::string& path);

  // An interval during which one thread carried out one activity.
  struct Span {
    Seconds start, end;
    // Indices into TraceFile::tracks and TraceFile::activities.
    std::uint16_t track, activity;
  };

  // The names of the tracks (a track is one thread's row in the timeline) and of the activities
  // (the kinds of span, such as "call").
  std::vector<std::string> tracks, activities;
  std::deque<Span> spans;
};

}  // namespace offblas::cli
