#pragma once

#include "tuner/benchmark.hpp"
#include "tuner/journal.hpp"

namespace offblas {

// Hears of a run as it goes, always on the thread that began it.
class TuningListener {
 public:
  virtual ~TuningListener() = default;
  virtual void device_chosen(std::size_t index, const DeviceState& device) = 0;
  virtual void stage_began(const std::string& stage) = 0;
  virtual void said(const std::string& news) = 0;
};

struct Failure {
  std::string candidate, reason;
};

// What the searches of one run share.
struct TuningContext {
  TuningTarget target;
  Journal journal;
  TuningListener& listener;
  std::vector<Failure> failures{};
  int candidates_tried = 0;
  std::string file{};  // The device's, once written.

  // Adds to the device's file at once, so that a run that is cut short keeps what it found.
  void keep(const nlohmann::json& fields) {
    file = store(target.settings.database.user, entry_for("tuned", target.device.info), fields);
  }

  // Returns the reason if the action fails, and lists it.
  template <class Action>
  std::string attempt(const std::string& candidate, Action&& action) {
    try {
      action();
      return "";
    } catch (const std::exception& error) {
      failures.push_back({candidate, error.what()});
      listener.said(candidate + " failed: " + error.what());
      return failures.back().reason;
    }
  }

  // For what has worked before, which one chance failure must not unseat.
  template <class Action>
  std::string attempt_twice(const std::string& candidate, Action&& action) {
    return attempt(candidate, action).empty() ? "" : attempt(candidate, action);
  }
};

}  // namespace offblas
