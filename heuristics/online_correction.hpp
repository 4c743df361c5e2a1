#pragma once

#include <map>

#include "heuristics/task.hpp"

namespace offblas {

// Where a call is computed: in the host's BLAS library, or on an OpenCL device.
enum class Backend : std::uint8_t { host, device };

constexpr std::size_t index_of(Backend backend) { return static_cast<std::size_t>(backend); }

// A class of calls that are alike enough to share what is learned from their timings: the same
// routine type and precision, each size within a factor of two, and the same host BLAS and thread
// count.
struct CallClass {
  Precision precision;
  Family family;
  std::array<std::uint8_t, 4> size_bits;  // The bit widths of m, n, k and the batch count.
  int threads;                            // The host BLAS's thread count.
  std::size_t library, routine;           // A hash of the host BLAS's name, and the Task's kind.
  bool is_lapack = false;
  bool is_shared = false;  // The class is for parts of a call that was divided among back ends.

  // The class under which the parts of these calls are timed, when the host and the devices work on
  // one call side by side.
  CallClass when_shared() const {
    CallClass shared = *this;
    shared.is_shared = true;
    return shared;
  }

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy mistakes the generated comparison with 0.
  auto operator<=>(const CallClass&) const = default;
};

// The class of a call, going by the step that has the most flops.
CallClass class_of(const Task& task, const HostSpeed& host);

// What the timings of one class of calls have shown about one back end (host or device).
struct Correction {
  double factor = 1;  // Multiplies the cost model's time to give the expected time.
  // Whether the back end has run a call of this class. If not, `factor` is borrowed from other
  // classes.
  bool was_seen = false;
  // The time that calls of this class have spent elsewhere since this back end last ran one. The
  // more it is, the more a retry of this back end may cost.
  Seconds time_since = 0;
  // Whether the back end has run enough calls of any like class to make a borrowed `factor` more
  // than a guess.
  bool has_trend = false;
};

using Corrections = std::array<Correction, 2>;  // Indexed by Backend.

// Learns, while the process runs, how the observed times of calls differ from the cost model's
// predictions.
class OnlineCorrection {
 public:
  // Records that a call of this class took `observed` seconds on `backend`, where the uncorrected
  // cost model predicted `modelled`.
  void note(const CallClass& calls, Backend backend, Seconds modelled, Seconds observed);
  // Records a call that was divided among back ends, which counts as time since either ran one
  // alone.
  void note_shared(const CallClass& calls, Seconds observed);
  // The factors to apply to the host's and the device's modelled times for calls of this class.
  Corrections corrections_for(const CallClass& calls) const;

 private:
  // The history of one class of calls. Its arrays are indexed by Backend.
  struct Record {
    Corrections corrections;
    std::array<double, 2> last_ratio;  // Observed over modelled time, in the back end's last call.
    Backend last_backend;
    Seconds last_seconds;  // The observed time of the last call, which ran on `last_backend`.
    std::array<bool, 2> earned_another;  // The back end was just tried, and gets a second call.
  };
  // Sums of modelled and observed times over many classes of calls. Their ratio is the factor for a
  // class that has not been timed yet. The sums decay, so long and recent calls count most. Both
  // start slightly above zero, so that one short call cannot outweigh the cost model.
  struct Trend {
    Seconds modelled = 0.002, observed = 0.002;
  };

  static std::size_t trend_index(const CallClass& calls, std::size_t backend);

  std::map<CallClass, Record> records_;
  std::array<Trend, 3 * (1 + kPrecisions.size())> trends_{};  // By trend_index.
};

}  // namespace offblas
