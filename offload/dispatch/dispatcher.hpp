#pragma once

#include "offload/dispatch/device_pool.hpp"
#include "offload/report/report.hpp"

namespace offblas {

// What the dispatcher needs to know of a valid call beside its operands, which the Routine has.
struct Call {
  RoutineId id;
  const HostBlas& host;
  // The address of the host's own routine, which tells the calls of different BLAS libraries apart.
  const void* host_routine = nullptr;
  // Passes the original arguments to the host's routine, and returns its `info`.
  std::function<Index()> forward{};
  // Why the call must stay on the host, if its decoder knows that already.
  std::optional<Reason> reason{};
  LeadingArguments leading{};

  // Describes a part of this call. A part has no original arguments, so it cannot be forwarded.
  Call part() const { return {id, host}; }
};

// Runs work on the host's BLAS: a whole call, a part of one, or what a device has left. No
// ThreadStateGuard is needed here, so the program's signal handlers and floating-point state act as
// they would without offblas.
std::optional<Index> run_on_host(const Routine& routine, const Call& call,
                                 const std::optional<DevicePlan>& plan = {},
                                 const Progress& progress = {}, bool offloads_inner_calls = false);

// Every call that is not simply forwarded passes through the dispatcher, which decides where it
// runs, runs it on a device, the host or both, learns from its time, and reports it. Any thread may
// call.
class Dispatcher {
 public:
  Dispatcher(Settings settings, Report& report, Clock clock = now)
      : settings_(std::move(settings)), report_(report), clock_(clock) {}

  // Returns LAPACK's `info`, or nothing if the call was forwarded and the host has written that
  // itself.
  std::optional<Index> run(const Routine& routine, const Call& call);

  const Settings& settings() const { return settings_; }

  // Whether any call of this process, in any mode, has had a part of its result from a device.
  static bool has_used_a_device() { return has_used_a_device_; }

  // Forgets the devices in a forked child, where the parent's threads are gone and its locks may be
  // held. The child's next call starts over.
  void reset_in_child();

 private:
  // One call or part of a call: the decision on it, and what a device has made of it.
  struct Attempt {
    Decision decision{};
    // The state of the devices that the decision was made on.
    DevicePool::Snapshot seen{};
    std::optional<DeviceQueue::Turn> turn{};  // If a device has run the call, or begun to.
    // The time taken on the device and then on the host, together.
    Seconds seconds = 0;
    // Set if the decision was made on the call with resident operands, and not on the call as it
    // came.
    std::shared_ptr<const Routine> resident_call{};
    // Set if that call first uploaded a matrix, so that its time says nothing about later calls.
    bool has_made_copy = false;
    // The class of the call with resident operands, which is to learn the host's time too.
    std::optional<CallClass> resident_class{};
  };

  // What the report and the log are to say of a call, gathered over all its parts.
  struct Tally {
    bool device_delivered = false;
    bool was_emulated = false;
    // The host has computed the call by offblas's blocked form, and not by its own routine.
    bool was_blocked = false;
    Reuse reuse{};
    // The call stayed on the host without a decision, for the reason of an earlier one like it.
    bool was_cached = false;
    std::string parts{};  // The log's text on who computed which share or stage, and how fast.
  };

  DevicePool& pool();
  // Reads the clock without disturbing the calling thread's floating-point flags.
  Seconds guarded_time() const {
    const ThreadStateGuard guard;
    return clock_();
  }
  bool competes_for_cores(const Task& task, const Call& call) const;
  // Only the first `device_count` of the process's devices are considered.
  Attempt attempt(const Routine& routine, const HostBlas& host,
                  std::size_t device_count = SIZE_MAX) noexcept;
  std::optional<Index> complete(const Routine& routine, Attempt& attempt, const Call& call,
                                Tally& tally);
  void learn(const Attempt& attempt, Seconds on_host, Index info) noexcept;

  // The following functions are defined in resident_runner.cpp.
  Attempt attempt_with_reuse(const Routine& routine, const HostBlas& host, Reuse& reuse) noexcept;
  std::optional<Attempt> attempt_resident(const Routine& routine, const HostBlas& host,
                                          const OperandViews& views, Reuse& reuse,
                                          std::optional<CallClass>& resident_class);

  // The following functions are defined in composed_runner.cpp.
  static bool runs_composed(const Routine& routine, const Attempt& attempt, const HostBlas& host);
  std::optional<Index> run_composed(const Routine& routine, Attempt& whole, const Call& call,
                                    Tally& tally);

  // The following functions are defined in part_runner.cpp.
  Index run_parts(const Routine& routine, Attempt& whole, const Call& call, Tally& tally);
  static std::vector<Attempt> attempts_of_parts(const Attempt& whole);
  void run_shares(std::span<const Part> parts, std::span<Attempt> attempts, const Call& call,
                  Tally& tally);
  void offload_side_by_side(std::span<const Part> parts, std::span<Attempt> attempts,
                            const Call& call, Tally& tally);
  void note_shares(std::span<const Part> parts, std::span<const Attempt> attempts,
                   Tally& tally) noexcept;

  void log(const Routine& routine, const Call& call, const Placement& placement, const Tally& tally,
           Seconds taken) const noexcept;

  static constinit inline std::atomic<bool> has_used_a_device_ = false;

  const Settings settings_;
  Report& report_;
  const Clock clock_;
  // Made at the first decision. It is never destroyed, since exit handlers may still call BLAS.
  std::atomic<DevicePool*> pool_ = nullptr;
};

}  // namespace offblas
