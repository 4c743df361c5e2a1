#pragma once

#include <vector>

#include "heuristics/placement.hpp"
#include "offload/protocol/commands.hpp"
#include "offload/transport/device_fault.hpp"

namespace offblas {

// What a process has learned from its device's failures. It outlives the workers.
class FaultHistory {
 public:
  // What the device was doing.
  struct Attempt {
    std::optional<command::Prepare> variant{};
    Index device_bytes = 0;
  };

  // Returns what happens next, in words for the warning.
  std::string note_fault(FaultKind kind, const Attempt& attempt, bool had_started, Seconds now);
  void note_success(const command::Prepare& variant);

  // For one that does not build or qualify.
  void disable(const command::Prepare& variant) { record_of(variant).was_refused = true; }

  Seconds back_off_until() const { return back_off_until_; }

  // Takes the variants that were disabled out of a device's state, and lowers its memory.
  void apply_to(DeviceState& device) const;

 private:
  struct Record {
    command::Prepare variant;
    int wrong_results = 0;
    int failures_in_a_row = 0;
    bool was_refused = false;

    bool is_disabled() const { return was_refused || wrong_results >= 2 || failures_in_a_row >= 3; }
  };

  Record& record_of(const command::Prepare& variant);

  std::vector<Record> records_;
  std::optional<Index> memory_cap_;
  int faults_in_a_row_ = 0;
  Seconds back_off_until_ = 0;
};

}  // namespace offblas
