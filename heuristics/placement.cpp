#include "heuristics/placement.hpp"

#include <utility>

#include "problem/parts.hpp"

namespace offblas {
namespace {

// The device must win by these factors, since both times are only predictions.
constexpr double kMarginOverSeenHost = 1.05;
constexpr double kMarginOverMeasuredHost = 1.2;
constexpr double kMarginOverGuessedHost = 1.5;

// Trying the back end that is thought slower may cost about this share of the time.
constexpr double kExplorationShare = 0.03;

double margin(const State& state) {
  if (!state.reproducible && state.corrections[index_of(Backend::host)].was_seen)
    return kMarginOverSeenHost;
  return state.host.is_measured ? kMarginOverMeasuredHost : kMarginOverGuessedHost;
}

PredictedTime predicted(Backend backend, Seconds modelled, const State& state) {
  return {modelled,
          modelled * (state.reproducible ? 1 : state.corrections[index_of(backend)].factor)};
}

// The time until other threads and programs are done with the device.
Seconds queue_time(const State& state) {
  if (state.load.calls == 0 || state.device == nullptr) return state.wait;
  Seconds computing = 0;
  for (const Precision precision : kPrecisions) {
    const auto [count, flops_rate] = state.device->units(precision);
    if (const double flops = state.load.flops[index_of(precision)]; flops > 0)
      computing += flops / (static_cast<double>(count) * flops_rate);
  }
  return state.wait +
         std::max(computing, state.load.link_bytes / state.device->profile.link_bytes_rate);
}

struct BackendChoice {
  Backend backend;
  Reason reason;
};

BackendChoice choose_backend(const Task& task, const Placement& times, const State& state) {
  if (state.mode == Mode::device) return {Backend::device, Reason::device_mode};
  const Seconds on_host = times.on_host.corrected, on_device = times.on_device.corrected;
  const bool device_wins = on_device * margin(state) < on_host;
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

// The halves of a LAPACK call spend most of their time in products like this one.
Problem typical_product(const Work& whole) {
  const auto half = [&](Index rows, Index cols) {
    return col_major(whole.precision, nullptr, ceil_div(rows, 2), ceil_div(cols, 2), rows);
  };
  return {-1, 1, half(whole.m, whole.k), half(whole.k, whole.n), half(whole.m, whole.n)};
}

// The halves of an in-place problem, after a scaling on the host if they cannot apply alpha
// themselves.
std::vector<Part> halves_as_parts(Problem whole) {
  std::vector<Part> parts;
  if (whole.needs_alpha_first())
    parts.push_back({scaling(std::exchange(whole.alpha, 1), whole.c), Placement{}});
  for (const Problem& half : halves_of(whole)) {
    if (half.c.size() > 0) parts.push_back({half});
  }
  return parts;
}

// For a call that does not fit on the device. Its halves pay if the device would take the kind of
// product in which they spend their time. Of the BLAS calls only a triangle has to be halved, since
// the others have tiles.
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
                          const State& state, Seconds to_get_ready) {
  if (state.reproducible) return false;
  const bool is_host = backend == Backend::host;
  const Seconds there = (is_host ? placement.on_host : placement.on_device).corrected;
  const Seconds here = (is_host ? placement.on_device : placement.on_host).corrected;
  const Seconds at_best = is_host ? std::min(there, placement.on_host.modelled) / 2
                                  : hoped_device_time(task.work(), state.copy_threads);
  // Changing back ends has a cost of its own: the threads of the one left behind go on spinning.
  const Correction& correction = state.corrections[index_of(backend)];
  const Seconds loss =
      to_get_ready + std::max(0.0, there - here) + here * (correction.was_seen ? 0.5 : 0.1);
  return at_best < here && loss < kExplorationShare * correction.time_since;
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
  const auto choose = [&] {
    const BackendChoice choice = choose_backend(task, placement, state);
    placement.backend = choice.backend;
    placement.reason = choice.reason;
  };
  // A shipped rate may be far too cautious, so until it is measured a device is hoped to be good.
  // Reproducible runs always begin with that hope, lest it matter whether the device is known.
  const std::size_t precision = index_of(task.kernels().precision);
  const bool is_unknown =
      device == nullptr ||
      (!device->kernels[precision] && !device->profile.precisions[precision].is_measured &&
       !state.reproducible);
  if (is_unknown || state.reproducible) {
    placement.on_device.corrected = hoped_device_time(task.work(), state.copy_threads);
    choose();
    if (is_unknown || placement.backend == Backend::host) return placement;
  }

  placement.plan.whole = task.plan(*device, state.copy_threads);
  if (!placement.plan.whole) return place_halves(task, state);
  placement.on_device = predicted(Backend::device, placement.plan.whole->time.total, state);
  choose();
  return placement;
}

}  // namespace offblas
