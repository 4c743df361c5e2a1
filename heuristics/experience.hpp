#pragma once

#include <map>

#include "tuning_db/profile.hpp"

namespace offblas {

enum class Side : std::uint8_t { host, device };

constexpr std::size_t index_of(Side side) { return static_cast<std::size_t>(side); }

// Calls that are alike: each size within a factor of two, on the same host BLAS and thread count.
struct CallClass {
  Precision precision;
  Family family;
  std::array<std::uint8_t, 4> size_bits;
  int threads;
  std::size_t library;

  // NOLINTNEXTLINE(modernize-use-nullptr): it sees the 0 that the compiler compares with.
  auto operator<=>(const CallClass&) const = default;
};

CallClass class_of(Job job, const HostSpeed& host);

// What the calls of a class have shown of one side.
struct Correction {
  double factor = 1;       // On the model's time.
  bool was_seen = false;   // If not, the factor comes from other classes.
  Seconds time_since = 0;  // Spent on the other side since this one last had a call.
};

using Corrections = std::array<Correction, 2>;

// How observed times have differed from the model's, in this process.
class Experience {
 public:
  void note(const CallClass& calls, Side side, Seconds modelled, Seconds observed);
  void note_shared(const CallClass& calls, Seconds observed);  // Neither side had it alone.
  Corrections corrections_for(const CallClass& calls) const;

 private:
  struct Record {
    Corrections corrections;
    std::array<double, 2> last_ratio;
    Side last_side;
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
