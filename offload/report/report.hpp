#pragma once

#include "offload/report/ledger.hpp"
#include "system/settings.hpp"
#include "system/thread_state.hpp"

namespace offblas {

// This process's ledger, which its first counted call makes. Under `offblas run` that lies in a
// file, so the calls of a process that never reaches its exit handlers are not lost.
class Report {
 public:
  Report(const Settings& settings, Nanoseconds started)
      : settings_(settings),
        started_(started),
        is_on_(!settings.report_file.empty() || !settings.ledger_folder.empty()) {}

  bool is_on() const { return is_on_.load(std::memory_order_relaxed); }
  void switch_on() { is_on_ = true; }

  // Null while it is off, or if there is no memory.
  Ledger* ledger() {
    Ledger* made = ledger_.load(std::memory_order_acquire);
    return made != nullptr || !is_on() ? made : make_ledger();
  }

  // Empty if there were no calls.
  std::string line() const;

  // Appends the line to OFFBLAS_REPORT. Throws if that cannot be written.
  void write();

  void reset_in_child();

  // This thread's.
  static std::size_t shard();

 private:
  Ledger* make_ledger() noexcept;

  const Settings& settings_;
  Nanoseconds started_;
  std::atomic<bool> is_on_;
  std::atomic<Ledger*> ledger_ = nullptr;  // Never unmapped: other threads may outlast the exit.
  std::atomic<const std::string*> file_ = nullptr;
};

// Appends whole lines to a report that other processes may be writing too. Throws if it cannot.
void append_to_report(const std::string& path, std::string_view lines);

// Marks this thread as inside a call that is counted. The calls which that one makes are a part of
// it, unless a device takes them.
class InsideCountedCall {
 public:
  InsideCountedCall() { ++depth_; }
  InsideCountedCall(const InsideCountedCall&) = delete;
  InsideCountedCall& operator=(const InsideCountedCall&) = delete;

  static bool now() { return depth_ != 0; }

 private:
  [[gnu::tls_model("initial-exec")]] static constinit inline thread_local int depth_ = 0;
  ScopeExit leave_{[](void*) { --depth_; }, nullptr};
};

// Times one call for a ledger, which may be null.
class TimedCall {
 public:
  TimedCall(Ledger* ledger, RoutineId id);
  TimedCall(const TimedCall&) = delete;
  TimedCall& operator=(const TimedCall&) = delete;

  // Whether a call that ends so has an entry of its own.
  bool is_listed(bool was_on_device) const { return was_on_device || !is_inner_; }

  // Fills in the time, less that of inner calls which are listed.
  void end(CallRecord call);

 private:
  static void close(void* call);

  Ledger* ledger_;
  const bool is_inner_ = InsideCountedCall::now();
  Nanoseconds start_ = 0, listed_before_ = 0;
  InsideCountedCall inside_;
  ScopeExit closing_{close, this};
};

}  // namespace offblas
