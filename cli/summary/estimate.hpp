#pragma once

#include "cli/forecast.hpp"
#include "cli/summary/summary.hpp"

namespace offblas::cli {

// A prediction of how the calls in a Summary would have run with another GPU, for the --as option.
struct Estimate {
  // Predicts the device's time for each size bin (a routine's calls of similar sizes) with the cost
  // model, and moves the bin to the device if that beats its time on the host. The bins with the
  // most host time go first, in case there are too many to predict them all.
  Estimate(const Summary& summary, const Forecast& forecast);

  Json as_json() const;

  // A phrase that names the assumed GPU and the profile that the estimate rests on.
  std::string basis;
  // The predicted calls and times, by routine name.
  std::map<std::string, Tally> routines;
  // The wall time of the run if its calls took their predicted times.
  Seconds wall_seconds = 0;
  // The host's time for the calls that are left there because they do not fit in device memory.
  Seconds too_large_seconds = 0;
  // The time to start the device's worker process, or zero if no call would use the device.
  Seconds start_seconds = 0;
  // The number of size bins that there was no time to predict. Their calls count as on the host.
  std::size_t unpriced_sizes = 0;
};

}  // namespace offblas::cli
