#include "heuristics/cost_model.hpp"

namespace offblas {
namespace {

// A recent x86 core under OpenBLAS. Guessing high keeps doubtful calls on the host.
constexpr double kHostDoubleFlopsPerThread = 40e9;
constexpr double kHostBytesRatePerThread = 15e9;
constexpr Seconds kHostCallSecondsPerThread = 1e-6;
constexpr int kThreadsThatFillMemory = 8;

// Its panels keep few threads busy, and the updates of LAPACK's QR are only 32 deep.
constexpr double kHostFactorisationSlowdown = 1.5, kHostQrSlowdown = 3;

constexpr Seconds kLaunchSeconds = 15e-6;
constexpr Seconds kSubstitutionSeconds = 35e-6;
constexpr double kLineCostInBytes = 64;  // A lane's work to begin each line of a matrix.

// A factorisation's updates are short and shallow. A column of this length doubles a panel's time.
constexpr double kUpdateEfficiency = 0.7;
constexpr double kLongColumnBytes = 32 << 10;
// These take a share of a short column's time, whatever their length.
constexpr double kTeamColumn = 0.5, kCholeskyColumn = 0.2;

constexpr Seconds kHopedColumnSeconds = 3e-6;
constexpr double kHopedLaneBytesRate = 8e9;
constexpr double kHopedLinkBytesRate = 55e9;

// The lines of a dense matrix are copied one by one too.
double lines_of(const Problem& problem) {
  const auto lines = [](const MatrixView& view) {
    return static_cast<double>(view.by_columns().cols);
  };
  return static_cast<double>(problem.count) *
         (lines(problem.a) + lines(problem.b) + lines(problem.c));
}

Seconds kernel_time(const Problem& problem, const TilePlan& plan, const Profile& profile,
                    const DeviceInfo& device) {
  const Precision precision = problem.precision();
  const PackedLayout left{plan.kernel, precision, Factor::left};
  const PackedLayout right{plan.kernel, precision, Factor::right};
  const auto padding = [](Index padded, Index size) {
    return static_cast<double>(padded) / static_cast<double>(size);
  };
  const double flops = problem.flops() *
                       padding(left.panels(plan.block_m) * left.panel_rows(), plan.block_m) *
                       padding(right.panels(plan.block_n) * right.panel_rows(), plan.block_n) *
                       padding(left.padded_depth(plan.block_k), plan.block_k);
  // In place, each panel waits for the one before.
  const Index tiles =
      left.panels(problem.is_in_place() ? plan.panel_m : plan.block_m) * right.panels(plan.block_n);
  const Index side_by_side =
      std::max(split_depth(left, tiles, plan.block_k, plan.units).parts,
               std::min<Index>(problem.count, profile.pipeline.compute_queues));
  const Index busy_units = std::clamp<Index>(device.compute_units, 1, tiles * side_by_side);
  const double rate = profile.precisions[index_of(precision)].flops_per_compute_unit;
  return flops / (rate * static_cast<double>(busy_units)) +
         plan.launches * (problem.is_in_place() ? kSubstitutionSeconds : kLaunchSeconds);
}

// Its result is checked before any of it comes down, so only the upload overlaps anything.
void add_factorisation(DeviceTime& time, const Problem& problem, const TilePlan& plan,
                       const Profile& profile, const DeviceInfo& device, double copy_rate) {
  const double rate = kUpdateEfficiency * static_cast<double>(device.compute_units) *
                      profile.precisions[index_of(problem.precision())].flops_per_compute_unit;
  const Seconds copying = plan.link_bytes / copy_rate;
  const Seconds computing = problem.flops() / rate + plan.launches * kSubstitutionSeconds +
                            panel_work(problem, most_team_rows(plan.kernel, device.compute_units)) *
                                profile.column_seconds;
  time.bytes_up += plan.link_bytes / 2;
  time.bytes_down += plan.link_bytes / 2;
  time.copying += copying;
  time.computing += computing;
  time.total += 2 * profile.call_seconds + copying + computing - std::min(copying, computing) / 4;
}

}  // namespace

double panel_work(const Problem& problem, Index team_rows) {
  const auto columns = static_cast<double>(problem.diagonal_length());
  if (problem.operation == Operation::cholesky) return kCholeskyColumn * columns;
  if (problem.operation == Operation::lu && problem.m() <= team_rows) return kTeamColumn * columns;
  const double bytes = (static_cast<double>(problem.m()) - columns / 2) *
                       static_cast<double>(element_bytes(problem.precision()));
  return columns * (1 + bytes / kLongColumnBytes);
}

HostSpeed host_speed(std::span<const HostSpeed> measured, const std::string& library, int threads) {
  constexpr double kFlops = kHostDoubleFlopsPerThread;
  HostSpeed speed{library,
                  1,
                  {2 * kFlops, kFlops, 2 * kFlops, kFlops},
                  kHostBytesRatePerThread,
                  kHostCallSecondsPerThread};
  const auto distance = [&](const HostSpeed& each) {
    return std::abs(std::log(1.0 * each.threads / threads));
  };
  for (const HostSpeed& each : measured) {
    if (each.library == library && (!speed.is_measured || distance(each) < distance(speed)))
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

HostTime host_time(Job job, const HostSpeed& host) {
  HostTime time;
  for (const Problem& problem : job) {
    if (problem.is_degenerate()) continue;
    const Seconds computing = problem.flops() / host.flops_rate[index_of(problem.precision())];
    const Seconds memory = operand_bytes(problem) / host.bytes_rate;
    const double slowdown =
        host.slowdown[index_of(family_of(problem))][index_of(aspect_of(problem))];
    time.computing += computing;
    time.memory += memory;
    const double guessed = problem.operation == Operation::qr ? kHostQrSlowdown
                           : problem.is_factorisation()       ? kHostFactorisationSlowdown
                                                              : 1;
    time.total += static_cast<double>(problem.count) * host.call_seconds +
                  (slowdown > 0 ? slowdown : guessed) * std::hypot(computing, memory);
  }
  return time;
}

DeviceTime device_time(Job job, std::span<const TilePlan> plans, const Profile& profile,
                       const DeviceInfo& device, int lanes) {
  const double lanes_rate =
      std::min(profile.memory_bytes_rate,
               std::min(lanes, profile.pipeline.most_lanes) * profile.lane_bytes_rate);
  DeviceTime time{.total = profile.call_seconds};
  for (std::size_t group = 0; group < job.size(); ++group) {
    const Problem& problem = job[group];
    if (problem.is_degenerate()) continue;
    const TilePlan& plan = plans[group];
    if (problem.is_factorisation()) {
      add_factorisation(time, problem, plan, profile, device,
                        std::min(lanes_rate, profile.link_bytes_rate));
      continue;
    }
    const double down = static_cast<double>(problem.count) * problem.c.stored_bytes();
    const double up = plan.link_bytes - down;
    // The link runs both ways at once, but nothing comes down until much has gone up.
    const Seconds on_link = (std::max(up, down) + std::min(up, down) / 2) / profile.link_bytes_rate;
    const double read_for_beta = problem.beta != 0.0 ? down / 2 : 0;
    const Seconds in_lanes =
        (plan.link_bytes + read_for_beta + kLineCostInBytes * lines_of(problem)) / lanes_rate;
    const Seconds copying = std::max(on_link, in_lanes);
    const Seconds computing = kernel_time(problem, plan, profile, device);
    // The shorter stage hides behind the longer, but for the first and last few launches.
    const double exposed = std::clamp(2 / plan.launches, 0.15, 1.0);
    time.bytes_up += up;
    time.bytes_down += down;
    time.copying += copying;
    time.computing += computing;
    time.total += std::max(copying, computing) + exposed * std::min(copying, computing);
  }
  return time;
}

Seconds hoped_device_time(Job job, int lanes) {
  const double copy_rate = std::min(kHopedLinkBytesRate, lanes * kHopedLaneBytesRate);
  Seconds time = kHopedCallSeconds;
  for (const Problem& problem : job) {
    if (problem.is_degenerate()) continue;
    time += std::max(operand_bytes(problem) / copy_rate,
                     static_cast<double>(problem.count) * kLaunchSeconds);
    if (problem.is_factorisation()) time += panel_work(problem, problem.m()) * kHopedColumnSeconds;
  }
  return time;
}

}  // namespace offblas
