#include "heuristics/decision.hpp"

#include "heuristics/worker_start.hpp"
#include "problem/parts.hpp"

namespace offblas {
namespace {

// The device must win by these factors, since both times are only predictions.
constexpr double kMarginOverSeenHost = 1.05;
constexpr double kMarginOverMeasuredHost = 1.2;
constexpr double kMarginOverGuessedHost = 1.5;

// Trying the back end that is thought slower may cost about this share of the time.
constexpr double kExplorationShare = 0.03;

Decision concluded(Decision decision, Target target, Reason reason) {
  decision.target = target;
  decision.reason = reason;
  return decision;
}

double margin(const State& state) {
  if (!state.reproducible && state.corrections[index_of(Backend::host)].was_seen)
    return kMarginOverSeenHost;
  return state.host.is_measured ? kMarginOverMeasuredHost : kMarginOverGuessedHost;
}

void predict(Decision& decision, Backend backend, Seconds modelled, const State& state) {
  decision.modelled[index_of(backend)] = modelled;
  (backend == Backend::host ? decision.on_host : decision.on_device) =
      modelled * (state.reproducible ? 1 : state.corrections[index_of(backend)].factor);
}

// A back end that gets no calls could never show that it has become the faster.
bool deserves_exploration(Backend backend, const Task& task, const Decision& decision,
                          const State& state, Seconds to_get_ready = 0) {
  if (state.reproducible) return false;
  const bool is_host = backend == Backend::host;
  const Seconds there = is_host ? decision.on_host : decision.on_device;
  const Seconds here = is_host ? decision.on_device : decision.on_host;
  const Seconds at_best = is_host ? std::min(there, decision.modelled[index_of(backend)]) / 2
                                  : hoped_device_time(task.work(), state.copy_threads);
  // Changing back ends has a cost of its own: the threads of the one left behind go on spinning.
  const Correction& correction = state.corrections[index_of(backend)];
  const Seconds loss =
      to_get_ready + std::max(0.0, there - here) + here * (correction.was_seen ? 0.5 : 0.1);
  return at_best < here && loss < kExplorationShare * correction.time_since;
}

// Until other threads and programs are done with the device.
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

Decision choose_backend(const Task& task, Decision decision, bool is_ready, const State& state) {
  const Target device = is_ready ? Target::device : Target::prepare;
  if (state.mode == Mode::device)
    return concluded(std::move(decision), device, Reason::device_mode);
  const bool device_wins = decision.on_device * margin(state) < decision.on_host;
  const Seconds wait = queue_time(state);
  if (is_ready && wait == 0 &&
      deserves_exploration(device_wins ? Backend::host : Backend::device, task, decision, state)) {
    return concluded(std::move(decision), device_wins ? Target::host : device, Reason::exploration);
  }
  if (!device_wins) {
    const auto [start, build] = start_cost(task, state);
    decision.prepares_in_background =
        !is_ready && state.worker != WorkerState::preparing &&
        deserves_exploration(Backend::device, task, decision, state, start + build);
    const Reason reason =
        decision.on_device < decision.on_host ? Reason::too_close : Reason::host_faster;
    return concluded(std::move(decision), Target::host, reason);
  }
  if (state.reproducible) return concluded(std::move(decision), device, Reason::device_faster);
  if (decision.plan && static_cast<double>(decision.plan->device_bytes) > state.load.free_bytes)
    return concluded(std::move(decision), Target::host, Reason::device_busy);
  if (!is_ready) return weigh_start(task, std::move(decision), state);
  if (decision.on_device + wait >= decision.on_host)
    return concluded(std::move(decision), Target::host, Reason::device_busy);
  return concluded(std::move(decision), device, Reason::device_faster);
}

// Halves pay if the device would take this part of their work.
Decision decide_on_halves(const Problem& typical, const State& state) {
  const Decision part = decide_for_device(StreamedTask<>(typical), state);
  const bool stays = part.target == Target::host && part.reason != Reason::device_starting &&
                     part.reason != Reason::start_not_repaid;
  return {stays ? Target::host : Target::halves, part.reason};
}

// The halves of a LAPACK call spend most of their time in products like this one.
Problem typical_product(const Work& whole) {
  const auto half = [&](Index rows, Index cols) {
    return col_major(whole.precision, nullptr, ceil_div(rows, 2), ceil_div(cols, 2), rows);
  };
  return {-1, 1, half(whole.m, whole.k), half(whole.k, whole.n), half(whole.m, whole.n)};
}

// A triangle whose subblocks are too long for the device has halves whose subblocks are not.
Decision decide_without_plan(const Task& task, const State& state) {
  constexpr Index kSmallestHalved = 32;
  if (task.is_lapack()) {
    const Work& work = task.work().front();
    const bool pays = task.has_halves() && std::min(work.m, work.k) >= kSmallestHalved &&
                      decide_on_halves(typical_product(work), state).target == Target::halves;
    return pays ? Decision{Target::halves, Reason::in_parts}
                : Decision{Target::host, Reason::matrix_too_large};
  }
  const Problem* problem = task.divisible();
  if (problem != nullptr && problem->is_in_place() && problem->m() >= kSmallestHalved)
    return decide_on_halves(halves_of(*problem).front(), state);
  return {Target::host, Reason::too_little_memory};
}

Decision weigh(const Task& task, const State& state) {
  const RequiredKernels kernels = task.kernels();
  const std::size_t precision = index_of(kernels.precision);
  const DeviceState* device = state.device;
  const PrecisionProfile* profile =
      device != nullptr ? &device->profile.precisions[precision] : nullptr;
  if (device != nullptr && !device->has_kernels_for(kernels))
    return {Target::host, Reason::unsupported_precision};
  const bool is_built = device != nullptr && device->kernels[precision];
  const bool is_ready =
      is_built && device->has_built(kernels) && state.worker == WorkerState::running;

  Decision decision;
  predict(decision, Backend::host, host_time(task.work(), state.host).total, state);
  // A shipped rate may be far too cautious, so until it is measured a device is hoped to be good.
  // Reproducible runs always begin so, lest it matter whether the device is known.
  const bool is_unknown =
      device == nullptr || (!is_built && !profile->is_measured && !state.reproducible);
  if (is_unknown || state.reproducible) {
    decision.on_device = hoped_device_time(task.work(), state.copy_threads);
    Decision hopeful = choose_backend(task, decision, false, state);
    if (is_unknown || hopeful.target == Target::host) return hopeful;
  }

  decision.plan = task.plan(*device, state.copy_threads);
  if (!decision.plan) return decide_without_plan(task, state);
  predict(decision, Backend::device, decision.plan->time.total, state);
  return choose_backend(task, std::move(decision), is_ready, state);
}

}  // namespace

Decision decide_for_device(const Task& task, const State& state) {
  if (const auto reason = plainly_for_host(task.work(), state.mode)) return {Target::host, *reason};
  if (state.unavailable) return {Target::host, *state.unavailable};
  Decision decision = weigh(task, state);
  decision.patience = state.mode == Mode::device || state.reproducible
                          ? INFINITY
                          : decision.on_host - decision.on_device;
  // A worker that is starting slows the host down.
  decision.shows_host_speed = decision.on_host > 0 && !decision.wants_a_device() &&
                              !decision.frees_a_core && state.worker != WorkerState::preparing;
  return decision;
}

State ready_state(DeviceState& device, const HostSpeed& host, int copy_threads) {
  // These are the programs that WorkerSupervisor::build makes, if none of them fails.
  for (const Precision precision : kPrecisions) {
    const std::size_t index = index_of(precision);
    const auto& kernels = device.profile.precisions[index].kernels;
    if (!kernels.empty()) device.kernels[index] = kernels.front();
    if (device.wants_emulation(precision))
      device.int8_kernels[index] = device.profile.emulation.kernels.front();
    device.built_programs[index].set();
  }
  return {.copy_threads = copy_threads,
          .host = host,
          .device = &device,
          .worker = WorkerState::running};
}

std::optional<OffloadedSizes> offloaded_sizes(
    const State& state, const std::function<std::unique_ptr<Task>(Index)>& task_of) {
  const auto is_offloaded = [&](Index size) {
    return decide_for_device(*task_of(size), state).target != Target::host;
  };
  const auto below = [](Index size, Index steps) {
    return size - std::max<Index>(1, size / steps);
  };
  // The largest calls may not fit on a device that wins at smaller ones. Finding that out takes
  // many dry runs of a LAPACK routine, so these steps are long.
  Index size = OffloadedSizes::kLargestTried, too_large = size;
  for (; size > 0 && !is_offloaded(size); size = below(size, 8)) too_large = size;
  if (size == 0) return std::nullopt;
  while (size < below(too_large, 64)) {
    const Index middle = (size + too_large) / 2;
    (is_offloaded(middle) ? size : too_large) = middle;
  }
  OffloadedSizes sizes{.smallest = size, .largest = size};
  // Padding makes the times jagged, so the crossover is found by walking down, not by bisecting.
  for (; size > 0 && is_offloaded(size); size = below(size, 64)) sizes.smallest = size;
  return sizes;
}

}  // namespace offblas
