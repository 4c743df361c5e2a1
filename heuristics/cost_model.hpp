#pragma once

#include "heuristics/tile_plan.hpp"
#include "problem/factorisation.hpp"
#include "tuning_db/profile.hpp"

namespace offblas {

// docs/decision.md has the formulas.

// The measurement nearest in thread count, scaled to `threads`; without one, a guess.
HostSpeed host_speed(std::span<const HostSpeed> measured, const std::string& library, int threads);

struct HostTime {
  Seconds computing = 0, memory = 0;
  Seconds total = 0;
};

HostTime host_time(std::span<const Work> work, const HostSpeed& host);

struct DeviceTime {
  double bytes_up = 0, bytes_down = 0;
  Seconds copying = 0, computing = 0;  // They overlap.
  Seconds total = 0;
};

// The flops per second of the native multiply under this plan, after the padding of its tiles and
// the compute units that a small problem leaves idle.
double native_rate(const Problem& problem, const TilePlan& plan, const Profile& profile,
                   const DeviceInfo& device);

// Of problems whose operands stream through the device.
DeviceTime streamed_time(Job job, std::span<const TilePlan> plans, const Profile& profile,
                         const DeviceInfo& device, int copy_threads);

// What the steps of a routine add up to, if its matrices stay on the device.
struct StreamCost {
  double bytes_up = 0, bytes_down = 0;
  double flops = 0;
  double launches = 0;  // That wait for each other.
  double panel_work = 0;
  double memory_bytes = 0;    // Of kernels that the device's memory bounds.
  double host_divisions = 0;  // That the copy threads make between the device's steps.

  // Adds a command, of whose launches only this share holds up the routine.
  void add(const StreamCost& command, double exposed_share) {
    flops += command.flops;
    launches += exposed_share * command.launches;
    panel_work += command.panel_work;
    memory_bytes += command.memory_bytes;
  }
};

DeviceTime resident_time(const StreamCost& cost, Precision precision, const Profile& profile,
                         const DeviceInfo& device, int copy_threads);

// The work in factorising panels, counted in short columns that one work-group takes.
double panel_work(Factorisation kind, Precision precision, Index rows, Index cols,
                  Index cooperative_rows);

// The same of a column or a row in a reduction to condensed form, without its pass over the matrix.
inline constexpr double kLatrdColumn = 2.5;

// What a good device takes for the least call that is worth a decision.
inline constexpr Seconds kHopedCallSeconds = 150e-6;

// What a good device would take, for use while this one has not been measured.
Seconds hoped_device_time(std::span<const Work> work, int copy_threads);

}  // namespace offblas
