#pragma once

#include <vector>

#include "heuristics/placement.hpp"
#include "offload/protocol/commands.hpp"
#include "offload/transport/device_fault.hpp"

namespace offblas {

// What a process has learned from its device's failures: which programs to avoid, how long to rest,
// and how much memory to ask for. The history outlives the workers.
class FaultHistory {
 public:
  // What the device was doing when it failed: the program to blame, and the memory in use.
  struct Attempt {
    std::optional<command::Prepare> variant{};
    Index device_bytes = 0;
  };

  // Records a fault, and returns the words with which the warning tells the user what happens next.
  std::string note_fault(FaultKind kind, const Attempt& attempt, bool had_started, Seconds now);
  void note_success(const command::Prepare& variant);

  // Disables a program that has failed to build or to qualify.
  void disable(const command::Prepare& variant) { record_of(variant).was_refused = true; }

  Seconds back_off_until() const { return back_off_until_; }

  // Takes the disabled programs out of a device's state, and lowers its memory limit if memory has
  // run out before.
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
