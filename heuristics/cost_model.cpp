#include "heuristics/cost_model.hpp"

#include "kernels/resident/thin_layout.hpp"

namespace offblas {
namespace {

// The assumed speed of a host BLAS that has not been measured, in flops and bytes per second: that
// of a recent x86 core under OpenBLAS. Guessing high keeps doubtful calls on the host.
constexpr double kHostDoubleFlopsPerThread = 40e9;
constexpr double kHostBytesRatePerThread = 15e9;
constexpr Seconds kHostCallSecondsPerThread = 1e-6;  // The overhead of a call grows with threads.
constexpr double kSerialFlopsRate = 2e9;             // Of scalar code on one thread.
constexpr int kThreadsThatFillMemory = 8;  // More threads than this add no memory bandwidth.

// The host's speed in one Family of routines, until `offblas tune` has measured it.
struct HostGuess {
  // How many times longer the host takes than its GEMM and memory rates predict. The updates of
  // LAPACK's QR have an inner dimension of only 32, and much of sytrd, gebrd, geqp3 and gehrd is
  // bound by memory.
  double slowdown = 1;
  // The part of that time which more threads do not shorten, in nanoseconds for each byte of the
  // operands. LAPACK works through its panels column by column, in calls that are too small to be
  // shared well. On many cores this part takes most of a medium or a tall factorisation's time.
  double unshared_nanoseconds_per_byte = 0;
  // The time for which the threads wait for each other in each column of a panel, in microseconds
  // for each thread. It is most of the time of a matrix with a few hundred columns.
  double waiting_microseconds_per_column = 0;
  // The host uses only one thread for each so many rows of the result, however long the sums are.
  // So the Gram matrix of a tall matrix with few columns is computed on few threads.
  double rows_per_thread = 0;
};

// The guess for each family of routines. The unshared and waiting times were fitted to OpenBLAS on
// 16 Xeon cores, at orders from 100 to 8192, and then lowered a little to favour the host.
constexpr HostGuess host_guess(Family family) {
  switch (family) {
    case Family::gemm:
    case Family::symm:
    case Family::syr2k:
    case Family::trmm:
    case Family::trsm:
    case Family::vector: return {};
    case Family::syrk: return {.rows_per_thread = 64};
    case Family::getrf: return {1.2, 0.22, 0.15};
    case Family::potrf: return {1.2, 0.33};
    case Family::geqrf: return {3, 0.7, 0.3};
    case Family::sytrd: return {6, 10};
    case Family::gebrd: return {10, 10, 0.4};
    case Family::stedc: return {1, 5};
    case Family::sytrf: return {3.5, 0.6, 0.1};
    case Family::geqp3: return {6, 2, 0.5};
    case Family::gehrd: return {5, 5, 0.4};
    case Family::hseqr: return {2};
  }
  return {};
}

// A matrix with fewer rows or columns than this has narrower panels, and less unshared time.
constexpr double kFullPanelColumns = 128;

// No host BLAS has this much overhead in a call. It is the time for which one of its threads waits
// when another program has the core.
constexpr Seconds kTimeSliceSeconds = 1e-3;

// The overhead of one kernel launch that does not depend on the launch before it.
constexpr Seconds kLaunchSeconds = 15e-6;

// The overhead of a launch that must wait for the one before, as in trmm, trsm and LAPACK routines.
constexpr Seconds kDependentLaunchSeconds = 35e-6;

// A copy thread's overhead for beginning each contiguous row or column of a matrix, expressed as
// the bytes that it could copy in that time.
constexpr double kLineCostInBytes = 64;

// The fraction of the device's GEMM rate that a factorisation's updates reach. They are brief and
// have a small inner dimension.
constexpr double kUpdateEfficiency = 0.7;

// The fraction of the device's GEMM rate that the kernels for a few vectors reach. They use no
// matrix units.
constexpr double kThinEfficiency = 0.3;

// A panel whose columns are this long takes twice the time of a panel with very short columns.
constexpr double kLongColumnBytes = 32 << 10;

// The time for one column of a cooperative (multi-work-group) panel and of a Cholesky panel, as a
// fraction of the time for a short column in one work-group. Neither depends on the column's
// length.
constexpr double kCooperativeColumn = 0.5, kCholeskyColumn = 0.2;

// The ratio of a GPU's fp32 flop rate to its memory bandwidth. A device's profile has no figure for
// the bandwidth, but GPUs are built in about this proportion.
constexpr double kSingleFlopsPerMemoryByte = 24;
constexpr Seconds kHostDivisionSeconds = 1e-9;  // One floating-point division on one host thread.

// Optimistic figures for a device that has not been measured: the time of one short panel column,
// and the bytes per second of one copy thread and of the link (PCIe) to the device.
constexpr Seconds kHopedColumnSeconds = 3e-6;
constexpr double kHopedThreadBytesRate = 8e9;
constexpr double kHopedLinkBytesRate = 55e9;

// The columns that the host works through one by one. That leaves out a matrix that reflectors are
// only applied to, and the columns of a wide matrix that lie beyond its diagonal.
double columns_in_panels(const Work& step) {
  const bool has_panels = step.panel_work > 0 || step.has_host_panels;
  return has_panels ? static_cast<double>(std::min(step.m, step.k)) : 0;
}

// The time that a step loses on `threads` threads because its panels are not shared well.
Seconds time_lost_in_panels(const Work& step, const HostGuess& speed, int threads) {
  const double columns = columns_in_panels(step);
  if (columns == 0) return 0;
  const double fullness = std::min(1.0, columns / kFullPanelColumns);
  const double bytes = step.bytes * std::min(1.0, columns / static_cast<double>(step.n));
  // As in Amdahl's law, one thread's part of the unshared time is counted already.
  return fullness * (1e-9 * speed.unshared_nanoseconds_per_byte * bytes * (1 - 1.0 / threads) +
                     1e-6 * speed.waiting_microseconds_per_column * columns * (threads - 1));
}

// The share of the host's `threads` threads that get any of a step's arithmetic.
double share_of_busy_threads(const Work& step, const HostGuess& speed, int threads) {
  if (speed.rows_per_thread == 0) return 1;
  return std::clamp<double>(static_cast<double>(step.m) / speed.rows_per_thread, 1, threads) /
         threads;
}

// The number of contiguous rows or columns in all operands of a problem. The copy threads take them
// one by one, even where a matrix has no gaps between them.
double lines_of(const Problem& problem) {
  const auto lines = [](const MatrixView& view) {
    return static_cast<double>(view.by_columns().cols);
  };
  return static_cast<double>(problem.count) *
         (lines(problem.a) + lines(problem.b) + lines(problem.c));
}

// The flops per second of a plan's multiplies. Whether to emulate fp64 on the int8 units is decided
// for each multiply separately, so the prediction goes by a multiply of average size.
double multiply_rate(const Problem& problem, const TilePlan& plan, const Profile& profile,
                     const DeviceInfo& device) {
  if (!plan.emulation) return native_rate(problem, plan, profile, device);
  ProductSizes typical = plan.strip();
  // In a product, n grows from one subblock to the whole block as the operands arrive. In trmm and
  // trsm, k grows in the same way along the triangle.
  Index& growing = problem.is_in_place() ? typical.k : typical.n;
  growing = ceil_div(growing + std::min(growing, plan.subblock_m), 2);
  const auto part = plan.emulation->parts_of(problem.precision(), typical, plan.kernel.granule());
  return part ? plan.emulation->rate(problem.precision(), *part)
              : native_rate(problem, plan, profile, device);
}

// The bytes per second that this many host threads copy together, up to the memory's bandwidth.
double copy_threads_rate(const Profile& profile, int copy_threads) {
  return std::min(
      profile.memory_bytes_rate,
      std::min(copy_threads, profile.pipeline.max_copy_threads) * profile.thread_bytes_rate);
}

// The bytes per second at which kernels read the device's own memory.
double device_memory_rate(const Profile& profile, const DeviceInfo& device) {
  if (profile.device_bytes_rate > 0) return profile.device_bytes_rate;
  return static_cast<double>(device.compute_units) *
         profile.precisions[index_of(Precision::f32)].flops_per_compute_unit /
         kSingleFlopsPerMemoryByte;
}

}  // namespace

double native_rate(const Problem& problem, const TilePlan& plan, const Profile& profile,
                   const DeviceInfo& device) {
  const Precision precision = problem.precision();
  const PackedLayout left{plan.kernel, precision, Operand::left};
  const PackedLayout right{plan.kernel, precision, Operand::right};
  const auto ratio = [](Index padded, Index size) {
    return static_cast<double>(padded) / static_cast<double>(size);
  };
  const double padding =
      ratio(left.micro_panels(plan.block_m) * left.micro_panel_rows(), plan.block_m) *
      ratio(right.micro_panels(plan.block_n) * right.micro_panel_rows(), plan.block_n) *
      ratio(left.padded_depth(plan.block_k), plan.block_k);
  // Count the tiles that can run at once. In trmm and trsm each subblock of rows waits for the one
  // before, so only one subblock's tiles count.
  const Index tiles = left.micro_panels(problem.is_in_place() ? plan.subblock_m : plan.block_m) *
                      right.micro_panels(plan.block_n);
  const Index side_by_side =
      std::max(choose_split_k(left, tiles, plan.block_k, plan.units).parts,
               std::min<Index>(problem.count, profile.pipeline.compute_queues));
  const Index busy_units = std::clamp<Index>(device.compute_units, 1, tiles * side_by_side);
  return profile.precisions[index_of(precision)].flops_per_compute_unit *
         static_cast<double>(busy_units) / padding;
}

double panel_work(Factorisation kind, Precision precision, Index rows, Index cols,
                  Index cooperative_rows) {
  const auto columns = static_cast<double>(cols);
  const bool cooperates = rows <= cooperative_rows;
  if (kind == Factorisation::cholesky) return kCholeskyColumn * columns / (cooperates ? 3 : 1);
  if (cooperates) return kCooperativeColumn * columns * (kind == Factorisation::qr ? 1.5 : 1);
  const double bytes =
      (static_cast<double>(rows) - columns / 2) * static_cast<double>(element_bytes(precision));
  return columns * (1 + bytes / kLongColumnBytes);
}

bool was_measured_while_busy(const HostSpeed& speed) {
  // The overhead is taken from a product of 8 MFLOP. If that product is slow itself, the overhead
  // may only be the noise in its time.
  const Seconds product = 8e6 / speed.flops_rate[index_of(Precision::f64)];
  return speed.call_seconds > std::max(kTimeSliceSeconds, 2 * product);
}

HostSpeed host_speed(std::span<const HostSpeed> measured, const std::string& library, int threads) {
  constexpr double kFlops = kHostDoubleFlopsPerThread;
  HostSpeed speed{.library = library,
                  .flops_rate = {2 * kFlops, kFlops, 2 * kFlops, kFlops},
                  .bytes_rate = kHostBytesRatePerThread,
                  .call_seconds = kHostCallSecondsPerThread};
  const auto distance = [&](const HostSpeed& each) {
    return std::abs(std::log(1.0 * each.threads / threads));
  };
  for (const HostSpeed& each : measured) {
    if (each.library == library && !was_measured_while_busy(each) &&
        (!speed.is_measured || distance(each) < distance(speed)))
      speed = each;
  }
  const double ratio = 1.0 * threads / speed.threads;
  for (double& rate : speed.flops_rate) rate *= ratio;
  speed.bytes_rate *= 1.0 * std::min(threads, kThreadsThatFillMemory) /
                      std::min(speed.threads, kThreadsThatFillMemory);
  speed.call_seconds *= ratio;
  speed.threads = threads;
  return speed;
}

// The thresholds were observed with OpenBLAS 0.3.21, 0.3.30 and 0.3.31, by watching its threads.
bool host_uses_threads(std::span<const Work> work) {
  // Factorisations and reductions use threads from an order between 64 and 100 on.
  constexpr double kMatrixFlops = 3e5;
  // Recent releases give a matrix-vector product threads from 460,800 elements on.
  constexpr double kVectorFlops = 9e5;
  return std::ranges::any_of(work, [](const Work& step) {
    if (step.flops == 0 || step.most_host_threads != 0) return false;
    if (step.family == Family::vector) return step.flops >= kVectorFlops;
    // A triangular solve gives each thread some of the right-hand sides, however small they are.
    return step.family == Family::trsm || step.flops >= kMatrixFlops;
  });
}

HostTime host_time(std::span<const Work> work, const HostSpeed& host) {
  HostTime time;
  for (const Work& step : work) {
    if (step.flops == 0) continue;
    const Seconds computing = step.flops / host.flops_rate[index_of(step.precision)];
    const int reading_threads = std::min(host.threads, kThreadsThatFillMemory);
    const double idle_factor = step.most_host_threads > 0
                                   ? std::max(1.0, 1.0 * reading_threads / step.most_host_threads)
                                   : 1;
    const Seconds memory = idle_factor * step.bytes / host.bytes_rate;
    // A measured slowdown includes the unshared time and the idle threads.
    const double measured = host.slowdown[index_of(step.family)][index_of(step.aspect())];
    const HostGuess speed = measured > 0 ? HostGuess{measured} : host_guess(step.family);
    const double busy_share = share_of_busy_threads(step, speed, host.threads);
    time.computing += computing;
    time.memory += memory;
    time.total += speed.slowdown * std::hypot(computing / busy_share, memory) +
                  time_lost_in_panels(step, speed, host.threads) +
                  step.serial_flops / kSerialFlopsRate +
                  static_cast<double>(step.count) * host.call_seconds;
  }
  return time;
}

// A LAPACK routine's result is checked before any of it is downloaded, so only the upload overlaps
// the kernels.
DeviceTime lapack_time(const StreamCost& cost, Precision precision, const Profile& profile,
                       const DeviceInfo& device, int copy_threads) {
  const double rate = kUpdateEfficiency * static_cast<double>(device.compute_units) *
                      profile.precisions[index_of(precision)].flops_per_compute_unit;
  const Seconds copying = (cost.bytes_up + cost.bytes_down) / upload_rate(&profile, copy_threads);
  const Seconds computing = cost.flops / rate + cost.launches * kDependentLaunchSeconds +
                            cost.panel_work * profile.column_seconds +
                            cost.memory_bytes / device_memory_rate(profile, device) +
                            cost.host_divisions * kHostDivisionSeconds / copy_threads +
                            cost.host_serial_flops / kSerialFlopsRate;
  return {cost.bytes_up, cost.bytes_down, copying, computing,
          3 * profile.call_seconds + copying + computing - std::min(copying, computing) / 4};
}

DeviceTime streamed_time(Job job, std::span<const TilePlan> plans, const Profile& profile,
                         const DeviceInfo& device, int copy_threads) {
  const double threads_rate = copy_threads_rate(profile, copy_threads);
  DeviceTime time{.total = profile.call_seconds};
  for (std::size_t group = 0; group < job.size(); ++group) {
    const Problem& problem = job[group];
    if (problem.is_degenerate()) continue;
    const TilePlan& plan = plans[group];
    const double down = static_cast<double>(problem.count) * problem.c.stored_bytes();
    const double up = plan.link_bytes - down;
    // The link to the device carries both directions at once, but no result can be downloaded until
    // much has been uploaded, so only half of the smaller direction is hidden.
    const Seconds on_link = (std::max(up, down) + std::min(up, down) / 2) / profile.link_bytes_rate;
    // The copy threads add beta * C on the host while they write the result, which reads C too.
    const double read_for_beta = problem.beta != 0.0 ? down / 2 : 0;
    const Seconds in_threads =
        (plan.link_bytes + read_for_beta + kLineCostInBytes * lines_of(problem)) / threads_rate;
    const Seconds copying = std::max(on_link, in_threads);
    const Seconds computing =
        problem.flops() / multiply_rate(problem, plan, profile, device) +
        plan.launches * (problem.is_in_place() ? kDependentLaunchSeconds : kLaunchSeconds);
    // Copying and computing overlap, so the shorter of the two is hidden, except during the first
    // and last few launches. `exposed` is the fraction that is not hidden.
    const double exposed = std::clamp(2 / plan.launches, 0.15, 1.0);
    time.bytes_up += up;
    time.bytes_down += down;
    time.copying += copying;
    time.computing += computing;
    time.total += std::max(copying, computing) + exposed * std::min(copying, computing);
  }
  return time;
}

DeviceTime thin_time(const Problem& problem, const Profile& profile, const DeviceInfo& device,
                     int copy_threads) {
  const bool solves = problem.operation == Operation::triangular_solve;
  // A solve reads the matrix once for each vector, and a product once for each group of vectors.
  const Index group = solves || problem.n() == 1 ? 1 : kMostThinVectors;
  const auto passes = static_cast<double>(ceil_div(problem.n(), group));
  const double bytes = problem.a.stored_bytes() * (problem.a.shape.is_mirrored() ? 2 : 1);
  const double flops =
      problem.flops() * static_cast<double>(group) / static_cast<double>(problem.n());
  const double rate = kThinEfficiency * static_cast<double>(device.compute_units) *
                      profile.precisions[index_of(problem.precision())].flops_per_compute_unit;
  // A block of a solve waits for the one before, and takes about as long as two columns of a panel.
  const Seconds waiting = solves ? 2 * profile.column_seconds *
                                       static_cast<double>(ceil_div(problem.m(), kThinSolveRows))
                                 : (passes - 1) * kLaunchSeconds;
  DeviceTime time{.bytes_up = problem.b.stored_bytes(), .bytes_down = problem.c.stored_bytes()};
  // The kernel for a group of vectors needs so many registers that it keeps fewer loads in flight.
  const double memory_rate = device_memory_rate(profile, device) / (group > 1 ? 1.5 : 1);
  time.computing = waiting + passes * std::max(bytes / memory_rate, flops / rate);
  const double moved = time.bytes_up + time.bytes_down;
  const double threads = std::min<double>(copy_threads, 1 + moved / kBytesWorthAThread);
  time.copying = moved / upload_rate(&profile, static_cast<int>(threads));
  time.total = profile.call_seconds + time.copying + time.computing;
  return time;
}

double upload_rate(const Profile* profile, int copy_threads) {
  if (profile == nullptr)
    return std::min(kHopedLinkBytesRate, copy_threads * kHopedThreadBytesRate);
  return std::min(copy_threads_rate(*profile, copy_threads), profile->link_bytes_rate);
}

Seconds hoped_device_time(std::span<const Work> work, int copy_threads, double resident_bytes) {
  const double copy_rate = upload_rate(/*profile=*/nullptr, copy_threads);
  Seconds time = kHopedCallSeconds - resident_bytes / copy_rate;
  for (const Work& step : work) {
    if (step.flops == 0) continue;
    time += std::max(step.bytes / copy_rate, static_cast<double>(step.count) * kLaunchSeconds) +
            step.panel_work * kHopedColumnSeconds;
  }
  return time;
}

}  // namespace offblas
