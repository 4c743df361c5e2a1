#pragma once

#include <chrono>
#include <vector>

#include "heuristics/decision.hpp"
#include "offload/client/device_fault.hpp"
#include "offload/protocol/commands.hpp"

namespace offblas {

// What a process has learned from its device's failures. It outlives the workers.
class FaultHistory {
 public:
  using Clock = std::chrono::steady_clock;

  // What the device was doing.
  struct Attempt {
    std::optional<command::Prepare> variant{};
    Index device_bytes = 0;
  };

  // Returns what happens next, in words for the warning.
  std::string note_fault(FaultKind kind, const Attempt& attempt, bool had_started,
                         Clock::time_point now);
  void note_success(const command::Prepare& variant);

  bool is_resting(Clock::time_point now) const { return now < rest_until_; }

  // Takes the variants that were set aside out of a fresh worker's state, and lowers its memory.
  void apply_to(DeviceState& device) const;

 private:
  struct Record {
    command::Prepare variant;
    int wrong_results = 0;
    int failures_in_a_row = 0;

    bool is_set_aside() const { return wrong_results >= 2 || failures_in_a_row >= 3; }
  };

  std::vector<Record> records_;
  std::optional<Index> memory_cap_;
  int faults_in_a_row_ = 0;
  Clock::time_point rest_until_;
};

}  // namespace offblas
