#pragma once

#include <string>

#include "offload/protocol/timeline.hpp"
#include "system/clock.hpp"

namespace offblas {

// Puts this thread's work on the timeline, for as long as it lives.
class Traced {
 public:
  Traced(Timeline& timeline, Activity activity, Index bytes = 0)
      : timeline_(timeline), span_{activity, 0, timeline.is_on != 0 ? now() : 0, 0, bytes} {}
  Traced(const Traced&) = delete;
  Traced& operator=(const Traced&) = delete;
  ~Traced();

 private:
  Timeline& timeline_;
  Span span_;
};

// Empties the timeline into a file in the Chrome trace format, after what that holds already.
// Throws if the file cannot be written or is no such trace.
void append_trace(Timeline& timeline, std::size_t device, const std::string& path);

}  // namespace offblas
