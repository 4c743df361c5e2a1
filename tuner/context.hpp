#pragma once

#include "tuner/benchmark.hpp"
#include "tuner/journal.hpp"

namespace offblas {

// Receives the progress of a tuning run, to show to the user. It is always called on the thread
// that began the run.
class TuningListener {
 public:
  virtual ~TuningListener() = default;
  virtual void device_chosen(std::size_t index, const DeviceState& device) = 0;
  virtual void stage_began(const std::string& stage) = 0;
  // Reports one line of news, such as a new best kernel or a candidate's failure.
  virtual void said(const std::string& news) = 0;
};

// A kernel or setting that failed during tuning, and the error message.
struct Failure {
  std::string candidate, reason;
};

// The state that the kernel, emulation and pipeline searches of one tuning run share.
struct TuningContext {
  TuningTarget target;
  Journal journal;
  TuningListener& listener;
  std::vector<Failure> failures{};
  int candidates_tried = 0;
  std::string file{};  // The path of the device's tuned profile, once it has been written.

  // Merges `fields` into the device's tuned profile on disk at once, so that a run that is cut
  // short keeps what it has found.
  void save(const nlohmann::json& fields) {
    file = store(target.settings.database.user, entry_for("tuned", target.device.info), fields);
  }

  // Runs `action`, and returns an empty string if it succeeds. If it throws, the failure is
  // recorded and reported under the name `candidate`, and the error message is returned.
  std::string attempt(const std::string& candidate, const std::function<void()>& action) {
    try {
      action();
      return "";
    } catch (const std::exception& error) {
      failures.push_back({candidate, error.what()});
      listener.said(candidate + " failed: " + error.what());
      return failures.back().reason;
    }
  }

  // Like `attempt`, but tries again after a failure. It is for a kernel that has worked before,
  // which one chance failure must not disqualify.
  std::string attempt_twice(const std::string& candidate, const std::function<void()>& action) {
    return attempt(candidate, action).empty() ? "" : attempt(candidate, action);
  }
};

}  // namespace offblas
