#pragma once

#include <vector>

#include "heuristics/decision.hpp"
#include "offload/client/device_fault.hpp"
#include "offload/protocol/commands.hpp"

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
  void set_aside(const command::Prepare& variant) { record_of(variant).was_refused = true; }

  Seconds rest_until() const { return rest_until_; }

  // Takes the variants that were set aside out of a device's state, and lowers its memory.
  void apply_to(DeviceState& device) const;

 private:
  struct Record {
    command::Prepare variant;
    int wrong_results = 0;
    int failures_in_a_row = 0;
    bool was_refused = false;

    bool is_set_aside() const {
      return was_refused || wrong_results >= 2 || failures_in_a_row >= 3;
    }
  };

  Record& record_of(const command::Prepare& variant);

  std::vector<Record> records_;
  std::optional<Index> memory_cap_;
  int faults_in_a_row_ = 0;
  Seconds rest_until_ = 0;
};

}  // namespace offblas
