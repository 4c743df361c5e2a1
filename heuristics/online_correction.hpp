#pragma once

#include <map>

#include "heuristics/task.hpp"

namespace offblas {

enum class Backend : std::uint8_t { host, device };

constexpr std::size_t index_of(Backend backend) { return static_cast<std::size_t>(backend); }

// Calls that are alike: each size within a factor of two, on the same host BLAS and thread count.
struct CallClass {
  Precision precision;
  Family family;
  std::array<std::uint8_t, 4> size_bits;
  int threads;
  std::size_t library, routine;
  bool is_shared = false;

  // The parts of such calls, when the host and the devices work on them side by side.
  CallClass when_shared() const {
    CallClass shared = *this;
    shared.is_shared = true;
    return shared;
  }

  // NOLINTNEXTLINE(modernize-use-nullptr): it sees the 0 that the compiler compares with.
  auto operator<=>(const CallClass&) const = default;
};

CallClass class_of(const Task& task, const HostSpeed& host);

// What the calls of a class have shown of one back end.
struct Correction {
  double factor = 1;       // On the model's time.
  bool was_seen = false;   // If not, the factor comes from other classes.
  Seconds time_since = 0;  // Spent on the other back end since this one last had a call.
};

using Corrections = std::array<Correction, 2>;

// How observed times have differed from the model's, in this process.
class OnlineCorrection {
 public:
  void note(const CallClass& calls, Backend backend, Seconds modelled, Seconds observed);
  void note_shared(const CallClass& calls, Seconds observed);  // Neither back end had it alone.
  Corrections corrections_for(const CallClass& calls) const;

 private:
  struct Record {
    Corrections corrections;
    std::array<double, 2> last_ratio;
    Backend last_backend;
    Seconds last_seconds;
    std::array<bool, 2> earned_another;
  };
  // Sums that fade, so that long and recent calls count most. The model starts with some credit.
  struct Trend {
    Seconds modelled = 0.002, observed = 0.002;
  };

  static std::size_t trend_index(const CallClass& calls);

  std::map<CallClass, Record> records_;
  std::array<std::array<Trend, 2>, 3 * kPrecisions.size()> trends_{};
};

}  // namespace offblas
