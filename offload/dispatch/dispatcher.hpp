#pragma once

#include "offload/dispatch/device_pool.hpp"
#include "offload/report/report.hpp"

namespace offblas {

// A valid call, apart from its operands.
struct Call {
  RoutineId id;
  const HostBlas& host;
  const void* host_routine = nullptr;  // Tells libraries apart.
  std::function<Index()> forward{};    // Makes the call as it came, and returns its `info`.
  std::optional<Reason> reason{};      // Why it must stay on the host, if its decoder knows.
  LeadingArguments leading{};

  // A part of the call, which cannot be forwarded.
  Call part() const { return {id, host}; }
};

// All host execution starts here: a whole call, a part of one, or what a device has left. It runs
// outside any guard, so the program's signal handlers and floating-point state act as without us.
std::optional<Index> run_on_host(const Routine& routine, const Call& call,
                                 const std::optional<DevicePlan>& plan = {},
                                 const Progress& progress = {}, bool offloads_inner_calls = false);

// The one way through for every call that is not a plain jump: decides it, runs it on a device, the
// host or both, learns from its time, and reports it. Any thread may call.
class Dispatcher final : DeviceObserver {
 public:
  Dispatcher(Settings settings, Report& report, Clock clock = now)
      : settings_(std::move(settings)), report_(report), clock_(clock) {}

  // Returns `info`, or nothing if the call was forwarded.
  std::optional<Index> run(const Routine& routine, const Call& call);

  const Settings& settings() const { return settings_; }

  // Whether any call of this process, in any mode, has had a part of its result from a device.
  static bool has_used_a_device() { return has_used_a_device_; }

  // The parent's threads are gone and its locks may be held, so a forked child starts over.
  void reset_in_child();

 private:
  // A decision, and what a device has made of it.
  struct Attempt {
    Decision decision{};
    DevicePool::Snapshot seen{};              // What it was decided on.
    std::optional<DeviceQueue::Turn> turn{};  // If a device has run the call, or begun to.
    Seconds seconds = 0;                      // On the device, and then on the host.
  };

  // What a call and its parts add up to.
  struct Tally {
    bool device_delivered = false;
    bool was_emulated = false;
    bool was_cached = false;  // Its reason is that of an earlier call.
    std::string shares{};     // For the log.
  };

  void device_opened(std::size_t index, const DeviceInfo& device) override;
  void device_faulted() override;

  DevicePool& pool();
  Attempt attempt(const Routine& routine, const HostBlas& host) noexcept;
  void decide_and_offload(const Routine& routine, const HostBlas& host, Attempt& attempt);
  std::optional<Index> complete(const Routine& routine, Attempt& attempt, const Call& call,
                                Tally& tally);
  void learn(const Attempt& attempt, Seconds on_host, Index info) noexcept;

  // These are in part_runner.cpp.
  Index run_parts(const Routine& routine, Attempt& whole, const Call& call, Tally& tally);
  static std::vector<Attempt> attempts_of_parts(const Attempt& whole);
  void offload_side_by_side(std::span<const Part> parts, std::span<Attempt> attempts,
                            const Call& call, Tally& tally);
  void note_shares(std::span<const Part> parts, std::span<const Attempt> attempts,
                   Tally& tally) noexcept;

  void log(const Routine& routine, const Call& call, const Placement& placement,
           const Tally& tally) const noexcept;

  static constinit inline std::atomic<bool> has_used_a_device_ = false;

  const Settings settings_;
  Report& report_;
  const Clock clock_;
  std::atomic<DevicePool*> pool_ = nullptr;  // Never destroyed.
};

}  // namespace offblas
