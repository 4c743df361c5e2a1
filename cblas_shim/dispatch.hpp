#pragma once

#include "cblas_shim/decoding.hpp"
#include "cblas_shim/routines.hpp"
#include "heuristics/quick_calls.hpp"
#include "host/finder.hpp"
#include "offload/client/offloader.hpp"

namespace offblas {

struct TimedPlacement : Placement {
  Seconds start, end, saved;
};

// Runs a job on the device if that is the decision, and logs it. With a reason it stays on the
// host.
TimedPlacement place(Routine routine, Job job, const HostBlas& host,
                     std::optional<Reason> plain_reason) noexcept;

void log_call(const Log& log, Routine routine, Job job, const Placement& placement);

// A call on the host whose time is wanted, for the report and to correct the model.
struct HostCall {
  Routine routine;
  Seconds start;
  std::optional<HostForecast> forecast;
  Reason reason;
  std::optional<QuickCalls::Call> may_excuse_others{};

  void finish() const noexcept;
};

// Solves a valid call on the device if that is the decision, and counts and logs it either way.
// False leaves it, untouched, for the host's routine of the same name; `timed` is finished after
// it.
bool dispatch(Routine routine, Job job, Handling handling, const Resolution& host,
              std::optional<HostCall>& timed) noexcept;

// An invalid call is left for the host's routine to report. Without one, this reports it to the
// program's xerbla, which may throw or never return, or else in a warning.
void note_invalid(Routine routine, int position, const Resolution& host);

}  // namespace offblas
