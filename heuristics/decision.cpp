#include "heuristics/decision.hpp"

#include "problem/parts.hpp"

namespace offblas {
namespace {

// The device must win by this factor, since both times are only predictions.
constexpr double kSafetyMargin = 1.15;

// Display watchdogs allow two seconds or more, and the rate is only an estimate.
constexpr Seconds kLongestLaunch = 0.2;

// The worker starts once it would have paid for itself. A program then loses at most one start-up
// against one that knew its own future.
Decision decide_before_start(Job job, const State& state) {
  if (state.mode == Mode::device) return {Target::prepare, Reason::device_mode};
  const Seconds on_host = host_time(job, state.threads.host_blas);
  const Seconds on_device = hoped_device_time(job, state.threads.lanes);
  if (on_device * kSafetyMargin >= on_host) {
    return {Target::host, Reason::host_faster, on_host, on_device};
  }
  if (state.forgone_savings + on_host - on_device < kStartSeconds) {
    return {Target::host, Reason::start_not_repaid, on_host, on_device};
  }
  return {Target::prepare, Reason::device_faster, on_host, on_device};
}

// A triangle whose panels are too long for the device has halves whose panels are not.
Decision decide_without_plan(const Problem& problem, const State& state) {
  constexpr Index kSmallestHalved = 32;
  if (problem.is_in_place() && problem.m() >= kSmallestHalved) {
    const Problem half = halves_of(problem).front();
    const Decision first = decide({&half, 1}, state);
    if (first.target == Target::host) return {Target::host, first.reason};
    return {Target::halves, first.reason};
  }
  return {Target::host, Reason::too_little_memory};
}

}  // namespace

const char* describe(Reason reason) {
  switch (reason) {
    case Reason::host_mode: return "OFFBLAS_MODE is host";
    case Reason::nothing_to_multiply: return "there is nothing to multiply";
    case Reason::order_matters: return "its results overlap";
    case Reason::too_small: return "too small for any device";
    case Reason::no_device: return "no usable device";
    case Reason::device_busy: return "another thread is using the device";
    case Reason::device_fault: return "the device failed";
    case Reason::device_resting: return "the device failed a moment ago";
    case Reason::start_not_repaid: return "starting the device would cost more than it saves";
    case Reason::unsupported_precision: return "the device has no kernel for this precision";
    case Reason::too_little_memory: return "not even one tile fits in the device memory allowed";
    case Reason::host_faster: return "the host is faster";
    case Reason::device_faster: return "the device is faster";
    case Reason::device_mode: return "OFFBLAS_MODE is device";
  }
  return "";
}

bool is_worth_waiting(Job job, Mode mode, const Threads& threads) {
  constexpr Seconds kTypicalWait = 0.02;
  return mode == Mode::device ||
         host_time(job, threads.host_blas) > kTypicalWait + hoped_device_time(job, threads.lanes);
}

Decision decide(Job job, const State& state) {
  if (const auto reason = plainly_for_host(job, state.mode)) return {Target::host, *reason};
  if (state.device_ruled_out) return {Target::host, Reason::no_device};
  if (state.device_resting) return {Target::host, Reason::device_resting};
  if (state.device == nullptr) return decide_before_start(job, state);

  const DeviceState& device = *state.device;
  const std::size_t precision = index_of(job.front().precision());
  const auto& candidates = device.profile.precisions[precision].kernels;
  const bool prepared = device.kernels[precision].has_value();
  if ((is_double(job.front().precision()) && !device.info.has_fp64) || candidates.empty()) {
    return {Target::host, Reason::unsupported_precision};
  }
  DeviceLimits limits = device.limits;
  limits.launch_flops = std::min(limits.launch_flops,
                                 kLongestLaunch * static_cast<double>(device.info.compute_units) *
                                     device.profile.precisions[precision].flops_per_compute_unit);
  std::vector<TilePlan> plans;
  for (const Problem& problem : job) {
    const auto plan =
        problem.is_degenerate()
            ? TilePlan{}
            : plan_tiles(problem, device.kernels[precision].value_or(candidates.front()),
                         device.profile.pipeline.run_bytes, limits);
    if (!plan) return decide_without_plan(problem, state);
    plans.push_back(*plan);
  }

  const Seconds on_host = host_time(job, state.threads.host_blas);
  const Seconds on_device =
      device_time(job, plans, device.profile, device.info, state.threads.lanes);
  const bool forced = state.mode == Mode::device;
  if (!forced && on_device * kSafetyMargin >= on_host) {
    return {Target::host, Reason::host_faster, on_host, on_device};
  }
  return {prepared ? Target::device : Target::prepare,
          forced ? Reason::device_mode : Reason::device_faster, on_host, on_device,
          std::move(plans)};
}

}  // namespace offblas
