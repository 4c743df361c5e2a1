#pragma once

#include "heuristics/tile_plan.hpp"
#include "tuning_db/profile.hpp"

namespace offblas {

// docs/decision.md has the formulas.

// The measurement nearest in thread count, scaled to `threads`; without one, a guess.
HostSpeed host_speed(std::span<const HostSpeed> measured, const std::string& library, int threads);

struct HostTime {
  Seconds computing = 0, memory = 0;
  Seconds total = 0;
};

HostTime host_time(Job job, const HostSpeed& host);

struct DeviceTime {
  double bytes_up = 0, bytes_down = 0;
  Seconds copying = 0, computing = 0;  // They overlap.
  Seconds total = 0;
};

DeviceTime device_time(Job job, std::span<const TilePlan> plans, const Profile& profile,
                       const DeviceInfo& device, int lanes);

// The work in a factorisation's panels, counted in short columns that one work-group takes.
double panel_work(const Problem& problem, Index team_rows);

// What a good device takes for the least call that is worth a decision.
inline constexpr Seconds kHopedCallSeconds = 150e-6;

// What a good device would take, for use while this one has not been measured.
Seconds hoped_device_time(Job job, int lanes);

}  // namespace offblas
