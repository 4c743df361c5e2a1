#pragma once

#include <atomic>

#include "system/clock.hpp"

namespace offblas {

// Thrown to end a stage of tuning when its time is up or the user interrupts. It does not derive
// from std::exception, so that no handler mistakes it for the failure of a candidate.
struct OutOfTime {};

// The time allowed for a tuning run, and the deadline of the present stage. `interrupted` is set
// from outside, as on Ctrl-C, and ends every stage.
class Budget {
 public:
  Budget(Seconds total, const std::atomic<bool>& interrupted)
      : total_(total), interrupted_(interrupted) {}

  Seconds total() const { return total_; }
  Seconds spent() const { return now() - start_; }
  bool is_interrupted() const { return interrupted_; }

  // Sets the deadline of the next stage, in seconds since the run began.
  void set_deadline(Seconds deadline) { deadline_ = deadline; }

  // Throws OutOfTime if the stage's deadline has passed or the run has been interrupted.
  void check() const {
    if (interrupted_ || spent() > deadline_) throw OutOfTime{};
  }

 private:
  Seconds start_ = now();
  Seconds total_;
  Seconds deadline_ = total_;
  const std::atomic<bool>& interrupted_;
};

}  // namespace offblas
