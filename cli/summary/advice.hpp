#pragma once

#include "cli/summary/summary.hpp"

namespace offblas::cli {

// What the user has done already, and so must not be advised to do.
struct Occasion {
  // The summary is followed by an estimate for another GPU (--as).
  bool has_estimate = false;
  // The summary is that of `offblas run`, which has started the device ahead of the program.
  bool is_end_of_run = false;
};

// The reason that accounts for most of a routine's time on the host, as a phrase for the table.
// Empty if that time is too short to matter, beside the routine's own or that of all routines.
std::string main_reason(const RoutineSummary& routine, const Summary& summary);

// The sentences that follow the table: the most that any GPU could gain, what kept much time on the
// host and what to do about it, and what blocked forms and resident matrices have done.
std::vector<std::string> advice_for(const Summary& summary, Occasion occasion);

}  // namespace offblas::cli
