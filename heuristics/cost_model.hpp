#pragma once

#include "heuristics/tile_plan.hpp"
#include "problem/factorisation.hpp"
#include "tuning_db/profile.hpp"

namespace offblas {

// The cost model: predictions of how long a call takes on the host BLAS and on a device.
// docs/decision.md gives an overview.

// Whether a measurement of the host BLAS shows that its threads were waiting for cores that other
// programs had. Such a measurement is neither stored nor, if it was stored, used.
bool was_measured_while_busy(const HostSpeed& speed);

// The speed of the host BLAS named `library` on `threads` threads. It is scaled from that library's
// entry in `measured` with the nearest thread count, or from a built-in guess if there is no entry.
HostSpeed host_speed(std::span<const HostSpeed> measured, const std::string& library, int threads);

// The predicted time of a call on the host BLAS.
struct HostTime {
  Seconds computing = 0, memory = 0;  // The flops at GEMM's rate, and the bytes at memory's rate.
  Seconds total = 0;  // Both combined, with the routine's slowdown and the overhead per call.
};

// Predicts the host's time for all the steps of one call.
HostTime host_time(std::span<const Work> work, const HostSpeed& host);

// Whether OpenBLAS is likely to run some step of a call on all its threads. Its thresholds differ
// among releases, routines and precisions, so in doubt the answer is yes.
bool host_uses_threads(std::span<const Work> work);

// The predicted time of a call on a device, and the data that it transfers.
struct DeviceTime {
  double bytes_up = 0, bytes_down = 0;
  Seconds copying = 0, computing = 0;  // Transfers and kernels overlap, so these do not add up.
  Seconds total = 0;
};

// The flops per second that the native (not emulated) multiply kernel reaches on this problem and
// plan. It allows for the padding of edge tiles, and for compute units that a small problem leaves
// idle.
double native_rate(const Problem& problem, const TilePlan& plan, const Profile& profile,
                   const DeviceInfo& device);

// Predicts the device's time for a BLAS call, whose operands stream through the device tile by
// tile. `plans` has one entry for each problem of `job`.
DeviceTime streamed_time(Job job, std::span<const TilePlan> plans, const Profile& profile,
                         const DeviceInfo& device, int copy_threads);

// Predicts the device's time for a thin call: a product or a triangular solve of a few vectors with
// a resident matrix, which is `problem.a`.
DeviceTime thin_time(const Problem& problem, const Profile& profile, const DeviceInfo& device,
                     int copy_threads);

// The bytes per second at which a large matrix gets from the caller's memory to the device. A null
// `profile` stands for a fast device that has not been found yet.
double upload_rate(const Profile* profile, int copy_threads);

// The work of a LAPACK routine whose matrices stay in device memory, as added up by a dry run.
struct StreamCost {
  double bytes_up = 0, bytes_down = 0;
  double flops = 0;
  double launches = 0;  // Kernel launches that wait for each other, so that their latencies add up.
  double panel_work = 0;      // In units of one short panel column; see the function panel_work.
  double memory_bytes = 0;    // Moved by kernels that are bound by the bandwidth of device memory.
  double host_divisions = 0;  // Divisions done by host threads between the device's steps.
  double host_serial_flops = 0;  // Done by the calling thread alone while the device waits.

  // Adds the cost of one command. `exposed_share`, from 0 to 1, is the fraction of the command's
  // launch latency that delays the routine because no other kernel hides it.
  void add(const StreamCost& command, double exposed_share) {
    flops += command.flops;
    launches += exposed_share * command.launches;
    panel_work += command.panel_work;
    memory_bytes += command.memory_bytes;
  }
};

// Predicts the device's time for a LAPACK routine whose matrices stay in device memory.
DeviceTime lapack_time(const StreamCost& cost, Precision precision, const Profile& profile,
                       const DeviceInfo& device, int copy_threads);

// The work of factorising a rows x cols panel. The unit is one short column done by one work-group,
// which takes Profile::column_seconds. Panels of up to `cooperative_rows` rows use the faster
// cooperative kernels, in which an LU or a QR divides the rows among several work-groups.
double panel_work(Factorisation kind, Precision precision, Index rows, Index cols,
                  Index cooperative_rows);

// The work for one column or row of a reduction to tridiagonal or bidiagonal form (latrd, labrd),
// in the units of panel_work. It leaves out the matrix-vector product with the trailing matrix.
inline constexpr double kLatrdColumn = 2.5;

// A call gets one more copy thread for each this many bytes that it moves.
inline constexpr double kBytesWorthAThread = 768 << 10;

// An optimistic fixed cost of offloading: what a fast device takes for the smallest call that is
// worth considering.
inline constexpr Seconds kHopedCallSeconds = 150e-6;

// An optimistic time for a call, as on a fast device. It stands in for the prediction until the
// actual device has been measured.
// `resident_bytes` of the operands need no copying.
Seconds hoped_device_time(std::span<const Work> work, int copy_threads, double resident_bytes = 0);

}  // namespace offblas
