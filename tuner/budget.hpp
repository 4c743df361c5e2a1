#pragma once

#include <atomic>

#include "system/clock.hpp"

namespace offblas {

// It is no std::exception, so that nothing takes it for a candidate's failure.
struct OutOfTime {};

// The time of a tuning run.
class Budget {
 public:
  Budget(Seconds total, const std::atomic<bool>& interrupted)
      : total_(total), interrupted_(interrupted) {}

  Seconds total() const { return total_; }
  Seconds spent() const { return now() - start_; }
  bool is_interrupted() const { return interrupted_; }

  // Runs a stage, which `check` ends once `limit` has been spent in all.
  template <class Stage>
  void until(Seconds limit, Stage&& stage) {
    limit_ = limit;
    try {
      check();
      stage();
    } catch (const OutOfTime&) {
      // What the stage has stored so far stays.
    }
  }

  void check() const {
    if (interrupted_ || spent() > limit_) throw OutOfTime{};
  }

 private:
  Seconds start_ = now();
  Seconds total_;
  Seconds limit_ = total_;
  const std::atomic<bool>& interrupted_;
};

}  // namespace offblas
