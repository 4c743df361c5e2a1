#pragma once

#include <deque>
#include <string>
#include <vector>

#include "problem/precision.hpp"

namespace offblas::cli {

// The spans of a file that was written under OFFBLAS_TRACE.
struct TraceFile {
  // Throws with the cause.
  static TraceFile read(const std::string& path);

  struct Span {
    Seconds start, end;
    std::uint16_t track, activity;  // Indices into the lists below.
  };

  std::vector<std::string> tracks, activities;
  std::deque<Span> spans;
};

}  // namespace offblas::cli
