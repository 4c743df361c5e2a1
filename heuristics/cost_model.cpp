#include "heuristics/cost_model.hpp"

namespace offblas {
namespace {

// A recent x86 core under OpenBLAS. Guessing high keeps doubtful calls on the host.
constexpr double kHostDoubleFlopsPerThread = 40e9;
constexpr double kHostBytesRatePerThread = 10e9;

constexpr Seconds kLaunchSeconds = 15e-6;
constexpr Seconds kSubstitutionSeconds = 60e-6;
constexpr Seconds kHopedCallSeconds = 150e-6;
constexpr double kHopedLaneBytesRate = 4e9;
constexpr double kHopedLinkBytesRate = 45e9;

template <class Time>
Seconds sum_over(Job job, Time time_of) {
  Seconds sum = 0;
  for (std::size_t group = 0; group < job.size(); ++group) {
    if (!job[group].is_degenerate()) sum += time_of(job[group], group);
  }
  return sum;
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
  const Index busy_units =
      std::clamp<Index>(device.compute_units, 1,
                        tiles * std::min<Index>(problem.count, profile.pipeline.compute_queues));
  const double rate = profile.precisions[index_of(precision)].flops_per_compute_unit;
  return flops / (rate * static_cast<double>(busy_units)) +
         plan.launches * (problem.is_in_place() ? kSubstitutionSeconds : kLaunchSeconds);
}

}  // namespace

Seconds host_time(Job job, int threads) {
  return sum_over(job, [&](const Problem& problem, std::size_t) {
    const double flops_rate = kHostDoubleFlopsPerThread * (is_double(problem.precision()) ? 1 : 2);
    return std::max(problem.flops() / flops_rate,
                    operand_bytes(problem) / kHostBytesRatePerThread) /
           threads;
  });
}

Seconds device_time(Job job, std::span<const TilePlan> plans, const Profile& profile,
                    const DeviceInfo& device, int lanes) {
  const double copy_rate = std::min(profile.link_bytes_rate, lanes * profile.lane_bytes_rate);
  return profile.call_seconds + sum_over(job, [&](const Problem& problem, std::size_t group) {
           const TilePlan& plan = plans[group];
           const Seconds copying = plan.link_bytes / copy_rate;
           const Seconds computing = kernel_time(problem, plan, profile, device);
           // The shorter stage hides behind the longer, but for the first and last few launches.
           const double exposed = std::clamp(2 / plan.launches, 0.15, 1.0);
           return std::max(copying, computing) + exposed * std::min(copying, computing);
         });
}

Seconds hoped_device_time(Job job, int lanes) {
  const double copy_rate = std::min(kHopedLinkBytesRate, lanes * kHopedLaneBytesRate);
  return kHopedCallSeconds + sum_over(job, [&](const Problem& problem, std::size_t) {
           return std::max(operand_bytes(problem) / copy_rate,
                           static_cast<double>(problem.count) * kLaunchSeconds);
         });
}

}  // namespace offblas
