#pragma once

#include "heuristics/placement.hpp"
#include "heuristics/resident_task.hpp"

namespace offblas {

// The rules for when a matrix that keeps coming back is watched, and when it is uploaded to stay on
// the device. Nobody can know how long it will stay unchanged. So each step is taken once the calls
// so far would have repaid a good part of it, and later if earlier steps were not repaid.

// The smallest operand that may become resident in this mode.
constexpr Index least_resident_bytes(Mode mode) {
  return Index{mode == Mode::device ? 1 : 4} << 20;
}

// What keeping one operand of a call on the device would save and cost.
struct ResidentGain {
  Seconds per_call = 0;   // Against the faster of the host and of uploading the operand every time.
  Seconds watching = 0;   // To begin and end the watch on the caller's memory.
  Seconds uploading = 0;  // How much longer the call that makes the copy takes than it would have.
};

// The time to upload a resident operand, and to take the sums for checking its results.
Seconds resident_upload_time(const MatrixView& view, const State& state);

// Weighs keeping an operand of `call` on the device. Returns nothing if that would not be faster.
// `state` has the learned corrections of the resident call, and `state_as_it_came` those of `call`.
std::optional<ResidentGain> resident_gain(const Task& call, std::size_t operand,
                                          const MatrixView& view, const State& state,
                                          const State& state_as_it_came);

// How often a matrix has come back unchanged, and what has been spent and saved on it.
class ReuseHistory {
 public:
  // The number of calls that have passed the matrix since it was last seen to change.
  Index uses() const { return uses_; }
  void count_use() { ++uses_; }

  // `is_promised` says that the program has vouched for the matrix, so that a watch is free.
  bool is_watch_due(const ResidentGain& gain, Mode mode, bool is_promised) const;
  void note_watch(const ResidentGain& gain);
  void note_failed_watch();

  // Whether this call should upload the matrix, which is being watched.
  bool is_upload_due(const ResidentGain& gain, Mode mode) const;
  void count_resident_call() { ++resident_calls_; }

  // Starts over, because the matrix has changed or its copy is gone. If what was spent on it has
  // not been repaid, the next watch and upload wait longer. `upload` is the measured time of the
  // copy's upload, or zero. On a busy machine that can be several times the predicted one.
  void restart(Seconds upload = 0);

  // Takes over the caution learned on a predecessor of this matrix. A program that allocates its
  // matrix afresh passes a new address each time, and one that extends a basis passes a new size.
  void inherit_patience(const ReuseHistory& other) {
    patience_ = std::max(patience_, other.patience_);
    measured_upload_ = std::max(measured_upload_, other.measured_upload_);
  }

 private:
  Index uses_ = 0;
  Index use_at_watch_ = 0;  // The value of `uses_` when the watch began, or zero if there is none.
  Index use_at_failure_ = 0;     // The value of `uses_` when a watch last could not begin.
  double patience_ = 1;          // Multiplies the number of uses that each step waits for.
  Index resident_calls_ = 0;     // Of the calls that found the copy on the device.
  Seconds measured_upload_ = 0;  // The time of the last upload, if that was not repaid.
  ResidentGain gain_{};          // As predicted when the watch began.
};

}  // namespace offblas
