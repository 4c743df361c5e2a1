#pragma once

#include "offload/report/ledger.hpp"
#include "system/settings.hpp"
#include "system/thread_state.hpp"

namespace offblas {

// Owns this process's Ledger of call statistics, which is created at the first counted call. Under
// `offblas run` the Ledger lives in a memory-mapped file, so the statistics survive even if the
// process is killed before its exit handlers run.
class Report {
 public:
  Report(const Settings& settings, Nanoseconds started)
      : settings_(settings),
        started_(started),
        is_on_(!settings.report_file.empty() || !settings.ledger_folder.empty()) {}

  bool is_on() const { return is_on_.load(std::memory_order_relaxed); }
  void switch_on() { is_on_ = true; }

  // Returns the call statistics, creating them on first use. Returns null if reporting is off or
  // memory has run out.
  Ledger* ledger() {
    Ledger* made = ledger_.load(std::memory_order_acquire);
    return made != nullptr || !is_on() ? made : make_ledger();
  }

  // Returns the statistics so far as one line of JSON, or an empty string if there were no calls.
  std::string line() const;

  // Appends the process's line of JSON to the OFFBLAS_REPORT file, and deletes the ledger's file so
  // that `offblas run` does not report it again. Throws if the report cannot be written.
  void write();

  // Runs in the child after a fork, so that the child counts its own calls from zero.
  void reset_in_child();

  // Returns which of the Ledger::kShards copies of the counters the calling thread uses.
  static std::size_t shard();

 private:
  Ledger* make_ledger() noexcept;

  const Settings& settings_;
  Nanoseconds started_;
  std::atomic<bool> is_on_;
  // The ledger is never unmapped, because other threads may still count calls while the process
  // exits.
  std::atomic<Ledger*> ledger_ = nullptr;
  // The path of the file that backs the ledger, or null if the ledger is in anonymous memory.
  std::atomic<const std::string*> file_ = nullptr;
};

// Appends whole lines to a report that other processes may be writing too. Throws if it cannot.
void append_to_report(const std::string& path, std::string_view lines);

// Marks the current thread as being inside a BLAS or LAPACK call that is being counted.
using InsideCountedCall = Inside<CallContext::counted_call>;

// Times one BLAS or LAPACK call from construction until `end`, and adds it to a Ledger of call
// statistics. With a null ledger, nothing is timed or recorded.
class TimedCall {
 public:
  TimedCall(Ledger* ledger, RoutineId id);

  // Whether the call gets its own entry in the report and the log. A call nested in another counted
  // call does only if it ran on the GPU.
  bool is_listed(bool was_on_device) const { return was_on_device || !is_inner_; }

  // Sets the call's duration and adds the call to the ledger. The duration excludes nested calls
  // that have their own entries, so that no time is counted twice.
  void end(CallRecord call);

 private:
  // Clears the ledger's mark of a call in progress. It also runs if a longjmp leaves the call.
  static void close(void* call);

  Ledger* ledger_;
  // Whether this call is nested in another counted call on the same thread.
  const bool is_inner_ = InsideCountedCall::now();
  const CallOrigin origin_ = current_origin;
  // The clock, and the thread's total time in recorded calls, when this call began.
  Nanoseconds start_ = 0, listed_before_ = 0;
  InsideCountedCall inside_;
  ScopeExit closing_{close, this};
};

}  // namespace offblas
