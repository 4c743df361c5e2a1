#include "heuristics/placement.hpp"

#include <tuple>
#include <utility>

#include "problem/parts.hpp"

namespace offblas {
namespace {

// The device gets a call only if it is predicted to be this many times faster than the host. The
// margin is narrowest when this process has timed such calls on the host, wider when only `offblas
// tune` has measured the host or only other calls have been timed, and widest when the host's speed
// is a guess.
constexpr double kMarginOverSeenHost = 1.05;
constexpr double kMarginOverMeasuredHost = 1.2;
constexpr double kMarginOverHostsTrend = 1.3;
constexpr double kMarginOverGuessedHost = 1.5;

// The fraction of the time in a class of calls that may be lost by retrying the back end (host or
// device) that is predicted to be slower.
constexpr double kExplorationShare = 0.03;

double required_speedup(const State& state) {
  const Correction host =
      state.reproducible ? Correction{} : state.corrections[index_of(Backend::host)];
  if (host.was_seen) return kMarginOverSeenHost;
  if (state.host.is_measured) return kMarginOverMeasuredHost;
  return host.has_trend ? kMarginOverHostsTrend : kMarginOverGuessedHost;
}

// Pairs a modelled time with its correction from earlier calls, which a reproducible run ignores.
PredictedTime predicted(Backend backend, Seconds modelled, const State& state) {
  if (state.reproducible) return {modelled, modelled};
  return {modelled, modelled * state.corrections[index_of(backend)].factor +
                        (backend == Backend::device ? state.waking : 0)};
}

// How long a call would wait until other threads and other processes are done with the device.
Seconds queue_time(const State& state) {
  if (state.load.calls == 0 || state.device == nullptr) return state.wait;
  Seconds computing = 0;
  for (const Precision precision : kPrecisions) {
    if (const double flops = state.load.flops[index_of(precision)]; flops > 0)
      computing += flops / state.device->units(precision).total_rate();
  }
  return state.wait +
         std::max(computing, state.load.link_bytes / state.device->profile.link_bytes_rate);
}

// Compares the predicted times in `times`, and returns the back end for the call with the reason.
std::pair<Backend, Reason> choose_backend(const Task& task, const Placement& times,
                                          const State& state) {
  if (state.mode == Mode::device) return {Backend::device, Reason::device_mode};
  const Seconds on_host = times.on_host.corrected, on_device = times.on_device.corrected;
  const bool device_wins = on_device * required_speedup(state) < on_host;
  const bool is_ready = state.is_ready_for(task);
  const Seconds wait = queue_time(state);
  const Backend loser = device_wins ? Backend::host : Backend::device;
  if (is_ready && wait == 0 && deserves_exploration(loser, task, times, state))
    return {loser, Reason::exploration};
  if (!device_wins)
    return {Backend::host, on_device < on_host ? Reason::too_close : Reason::host_faster};
  const bool lacks_memory =
      times.plan.whole &&
      static_cast<double>(times.plan.whole->device_bytes) > state.load.free_bytes;
  const bool is_busy = lacks_memory || (is_ready && on_device + wait >= on_host);
  if (is_busy && !state.reproducible) return {Backend::host, Reason::device_busy};
  return {Backend::device, Reason::device_faster};
}

// The update C -= A * B at half the sizes of a LAPACK call. A call that is split into halves spends
// most of its time in such products. The views have no data, and serve only for predicting times.
Problem typical_product(const Work& whole) {
  const auto half = [&](Index rows, Index cols) {
    return col_major(whole.precision, nullptr, ceil_div(rows, 2), ceil_div(cols, 2), rows);
  };
  return {-1, 1, half(whole.m, whole.k), half(whole.k, whole.n), half(whole.m, whole.n)};
}

// Splits a trmm or trsm into calls whose triangles have half the order. If those calls cannot apply
// alpha themselves, a first part scales B on the host.
std::vector<Part> halves_as_parts(Problem whole) {
  std::vector<Part> parts;
  if (whole.needs_alpha_first())
    parts.push_back({scaling(std::exchange(whole.alpha, 1), whole.c), Backend::host});
  for (const Problem& half : halves_of(whole)) {
    if (half.c.size() > 0) parts.push_back({half});
  }
  return parts;
}

// Places a call that does not fit in device memory. The call is split into halves if the device
// would win the kind of product in which the halves spend their time. Among BLAS calls only trmm
// and trsm are halved, since the others can already be cut into tiles of any size.
Placement place_halves(const Task& task, const State& state) {
  constexpr Index kSmallestHalved = 32;
  const Work& work = task.work().front();
  const Problem* problem = task.divisible();
  if (task.is_lapack()) {
    const bool pays =
        task.has_halves() && std::min(work.m, work.k) >= kSmallestHalved &&
        place(StreamedTask<>(typical_product(work)), state).backend == Backend::device;
    if (!pays) return {Backend::host, Reason::matrix_too_large};
    return {
        .backend = Backend::device, .reason = Reason::in_parts, .plan = {.split = Split::halves}};
  }
  if (problem == nullptr || !problem->is_in_place() || problem->m() < kSmallestHalved)
    return {Backend::host, Reason::too_little_memory};
  const Placement first = place(StreamedTask<>(halves_of(*problem).front()), state);
  if (first.backend == Backend::host) return {Backend::host, first.reason};
  return {.backend = Backend::device,
          .reason = Reason::in_parts,
          .plan = {.split = Split::halves, .parts = halves_as_parts(*problem)}};
}

}  // namespace

bool deserves_exploration(Backend backend, const Task& task, const Placement& placement,
                          const State& state, Seconds time_to_ready) {
  if (state.reproducible) return false;
  const bool is_host = backend == Backend::host;
  const Seconds if_tried = (is_host ? placement.on_host : placement.on_device).corrected;
  const Seconds if_kept = (is_host ? placement.on_device : placement.on_host).corrected;
  // An optimistic time for the back end to be tried. If even that loses, a try can show nothing.
  const Seconds at_best =
      is_host ? std::min(if_tried, placement.on_host.modelled) / 2
              : hoped_device_time(task.work(), state.copy_threads, task.resident_bytes());
  // The loss includes a cost for the switch itself, since the threads of the back end that is left
  // go on spinning for a while.
  const Correction& correction = state.corrections[index_of(backend)];
  const Seconds loss = time_to_ready + std::max(0.0, if_tried - if_kept) +
                       if_kept * (correction.was_seen ? 0.5 : 0.1);
  return at_best < if_kept && loss < kExplorationShare * correction.time_since;
}

Placement place(const Task& task, const State& state) {
  if (const auto reason = plainly_for_host(task.work(), state.mode))
    return {Backend::host, *reason};
  if (state.unavailable) return {Backend::host, *state.unavailable};
  const DeviceState* device = state.device;
  if (device != nullptr && !device->has_kernels_for(task.kernels()))
    return {Backend::host, Reason::unsupported_precision};

  Placement placement{
      .on_host = predicted(Backend::host, host_time(task.work(), state.host).total, state)};
  // The rate in a shipped profile may be far too low, so a device that has not been measured is
  // assumed to be fast. A reproducible run always applies that optimistic test first, so that its
  // placement does not depend on whether the device has been found yet.
  const std::size_t precision = index_of(task.kernels().precision);
  const bool is_unknown =
      device == nullptr ||
      (!device->kernels[precision] && !device->profile.precisions[precision].is_measured &&
       !state.reproducible);
  if (is_unknown || state.reproducible) {
    placement.on_device.corrected =
        hoped_device_time(task.work(), state.copy_threads, task.resident_bytes());
    std::tie(placement.backend, placement.reason) = choose_backend(task, placement, state);
    if (is_unknown || placement.backend == Backend::host) return placement;
  }

  placement.plan.whole = task.plan(*device, state.copy_threads);
  if (!placement.plan.whole) return place_halves(task, state);
  placement.on_device = predicted(Backend::device, placement.plan.whole->time.total, state);
  std::tie(placement.backend, placement.reason) = choose_backend(task, placement, state);
  return placement;
}

}  // namespace offblas
