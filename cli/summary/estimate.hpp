#pragma once

#include "cli/forecast.hpp"
#include "cli/summary/summary.hpp"

namespace offblas::cli {

// How the calls of a summary might have run with another device.
struct Estimate {
  // Each size of call keeps its time on the host, or takes the device's by the cost model. The
  // sizes that took longest are priced first, in case there are too many to price all.
  Estimate(const Summary& summary, const Forecast& forecast);

  Json as_json() const;

  std::string basis;
  std::map<std::string, Tally> routines;
  Seconds start_seconds = 0;       // If the device would be used.
  std::size_t unpriced_sizes = 0;  // These keep their time on the host.
};

}  // namespace offblas::cli
