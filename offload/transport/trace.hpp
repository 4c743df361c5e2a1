#pragma once

#include <string>

#include "offload/protocol/timeline.hpp"
#include "system/clock.hpp"

namespace offblas {

// Records the lifetime of this object as one span of the current thread's activity on the timeline
// (for OFFBLAS_TRACE). Records nothing while the timeline is switched off.
class TraceScope {
 public:
  TraceScope(Timeline& timeline, Activity activity, Index bytes = 0)
      : timeline_(timeline),
        span_{activity, /*track=*/0, /*start=*/timeline.is_on != 0 ? now() : 0, /*end=*/0, bytes} {}
  TraceScope(const TraceScope&) = delete;
  TraceScope& operator=(const TraceScope&) = delete;
  ~TraceScope();

 private:
  Timeline& timeline_;
  Span span_;
};

// Moves all spans from the timeline to the end of the file at `path`, in the Chrome trace format (a
// JSON array of events). Throws if the file cannot be written, or holds something other than a
// trace.
void append_trace(Timeline& timeline, std::size_t device, const std::string& path);

}  // namespace offblas
