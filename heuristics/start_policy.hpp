#pragma once

#include "heuristics/placement.hpp"

namespace offblas {

// What bears on the price of starting a worker, and on how much of it has been earned so far.
struct StartHistory {
  PerPrecision<ProgramSet>
      cached_programs{};  // Those that would load from disk, and need no build.
  SharedWorker shared_worker{};
  bool can_free_core = false;   // The host BLAS can be told to run with one thread less.
  Seconds preparing_for = 0;    // How long the present start has taken so far.
  Seconds forgone_savings = 0;  // What a ready device would have saved on this program's calls.
  Seconds others_savings = 0;   // What it would have saved other programs of late.

  // The forgone savings when this process last looked for a shared worker. Infinite if there can be
  // no such worker.
  Seconds savings_at_last_look = INFINITY;
};

// What a call is to do about a device that is not ready for it.
struct StartAdvice {
  enum class Action {
    none,
    start_and_wait,       // Start the worker and build the kernels, and then place the call again.
    start_in_background,  // The call runs on the host meanwhile.
  };

  Action action = Action::none;
  Seconds forgone_saving = 0;  // Of this call. It counts towards a later start.
  bool looks_for_worker =
      false;                  // A shared worker, or other programs' savings, may change the advice.
  bool frees_a_core = false;  // The host runs with one thread less, to leave the worker a core.
  Seconds slice = 0;  // The host computes about this long before the rest is placed again; or zero.
  Seconds pause = 0;  // After its first slice, the host waits up to this long for the worker.
};

// Decides when a worker is started or looked for. A start takes up to seconds, so it must first be
// repaid by what the device saves, on this call or on those that came before.
class StartPolicy {
 public:
  StartPolicy(const Task& task, const State& state, const StartHistory& history);

  // The placement is that of the whole call, and says what the device would save.
  StartAdvice advise(const Placement& placement) const;

 private:
  Seconds to_get_ready() const { return start_ + build_; }
  bool is_repaid(Seconds saving, bool can_slice) const;
  bool frees_core_ahead() const;
  void make_room_for_start(Seconds saving, StartAdvice& advice) const;
  Seconds slice_seconds(Seconds on_host) const;

  const Task& task_;
  const State& state_;
  const StartHistory& history_;
  Seconds start_ = 0;  // To start or join the worker, and to load and calibrate its kernels.
  Seconds build_ = 0;  // To compile the programs that are not cached.
};

}  // namespace offblas
