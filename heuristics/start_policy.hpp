#pragma once

#include "heuristics/placement.hpp"

namespace offblas {

// What bears on the cost of starting a worker (the helper process that drives a device), and how
// much time has already been lost by not starting one.
struct StartHistory {
  // The OpenCL programs that would load from the disk cache, and so need no compiling.
  PerPrecision<ProgramSet> cached_programs{};
  SharedWorker shared_worker{};
  bool can_free_core = false;   // The host BLAS can be told to run with one thread less.
  Seconds preparing_for = 0;    // How long the worker's present start or build has run so far.
  Seconds forgone_savings = 0;  // What a ready device would have saved on this program's calls.
  Seconds others_savings = 0;   // What a ready device would have saved other recent programs.

  // The value of `forgone_savings` when this process last looked for a worker that another process
  // has started. Infinite if workers are not shared, so that the process never looks.
  Seconds savings_at_last_look = INFINITY;
};

// What a call should do about a device whose worker process is not started, or whose kernels are
// not built.
struct StartAdvice {
  enum class Action {
    none,
    start_and_wait,       // Start the worker and build the kernels, and then place the call again.
    start_in_background,  // Start the worker, and run the call on the host meanwhile.
  };

  Action action = Action::none;
  // The time that a ready device would have saved on this call. It counts towards a later start.
  Seconds forgone_saving = 0;
  // The caller should look for a worker that another process has started, and for the savings that
  // other programs have recorded. Either may change the advice.
  bool looks_for_worker = false;
  int freed_cores = 0;  // Run the host BLAS with so many threads fewer, to leave the worker cores.
  // If positive, the host computes a slice of the call that takes about this long, and then the
  // rest is placed again, in case the device has become ready.
  Seconds slice = 0;
  // After its first slice of the call, the host waits up to this long for the worker to start.
  Seconds pause = 0;
};

// Decides when to start a device's worker process, or to look for one that is running. A start can
// take seconds, so it must be justified by what the device would save on this call, or would have
// saved on earlier calls.
class StartPolicy {
 public:
  StartPolicy(const Task& task, const State& state, const StartHistory& history);

  // The advice for one call. `placement` is the result of `place` for the whole call, and gives the
  // time that the device would save.
  StartAdvice advise(const Placement& placement) const;

 private:
  // The predicted time from a start until the device can run the call.
  Seconds time_to_ready() const { return start_time_ + build_time_; }
  bool is_repaid(Seconds saving, bool can_slice) const;
  bool is_start_cheap() const;
  void make_room_for_start(Seconds saving, StartAdvice& advice) const;
  Seconds slice_seconds(Seconds on_host) const;

  const Task& task_;
  const State& state_;
  const StartHistory& history_;
  Seconds start_time_ = 0;  // To start or join the worker, and to load and calibrate its kernels.
  Seconds build_time_ = 0;  // To compile the OpenCL programs that are not in the disk cache.
  int programs_to_compile_ = 0;
};

}  // namespace offblas
