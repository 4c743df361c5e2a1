#include "offload/client/device_session.hpp"

#include "heuristics/device_choice.hpp"
#include "offload/client/factorisation.hpp"
#include "offload/client/schedule.hpp"
#include "offload/client/trace.hpp"
#include "settings/thread_state.hpp"
#include "tuning_db/database.hpp"
#include "tuning_db/machine_record.hpp"

namespace offblas {
namespace {

// As from Inf - Inf or 0 * Inf, for which the host would raise a flag.
bool has_made_nan(Job job, const OperandMagnitudes& inputs) {
  if (inputs.is_finite() || inputs.a.has_nan || inputs.b.has_nan) return false;
  for (const Problem& problem : job) {
    for (Index i = 0; !problem.is_degenerate() && i < problem.count; ++i) {
      if (magnitudes_of(problem.item(i).c).has_nan) return true;
    }
  }
  return false;
}

}  // namespace

DeviceState stored_state(const DeviceInfo& info, const Settings& settings, int ranks) {
  Lookup lookup = find_profile(info, settings.database);
  for (const std::string& complaint : lookup.complaints) settings.log.warn_once(complaint);
  lookup.profile.pipeline.is_direct &= info.shares_host_memory;
  return {
      info, std::move(lookup.profile), memory_limits(info, settings.device_memory, ranks), {}, {},
      ranks};
}

DeviceSession::DeviceSession(std::unique_ptr<WorkerProcess> worker, std::size_t device,
                             DeviceState state, int lanes)
    : worker_(std::move(worker)),
      index_(device),
      state_(std::move(state)),
      pipeline_(*worker_, {device, state_.profile.pipeline}, lanes) {}

bool DeviceSession::wake() {
  if (worker_->channel().phase.exchange(Phase::busy) == Phase::retired) return false;
  worker_->check_alive();
  return true;
}

void DeviceSession::rest() {
  Phase busy = Phase::busy;
  worker_->channel().phase.compare_exchange_strong(busy, Phase::idle);
}

std::string DeviceSession::try_variant(const command::Prepare& variant) {
  pipeline_.prepare(variant);
  std::string refusal = worker_->channel().refusal.str();
  if (variant.is_for_panels) {
    state_.panels[index_of(variant.precision)] = refusal.empty() ? Panels::built : Panels::refused;
  } else {
    state_.kernels[index_of(variant.precision)] =
        refusal.empty() ? std::optional(variant.kernel) : std::nullopt;
  }
  return refusal;
}

DeviceSession::Outcome DeviceSession::run(Job job, std::span<const TilePlan> plans) {
  const Index before = pipeline_.elements_delivered();
  Outcome outcome;
  std::optional<Factorisation> factorisation;
  try {
    const Traced call(worker_->channel().timeline, Activity::call);
    pipeline_.begin(job);
    if (job.front().is_factorisation()) {
      factorisation.emplace(job.front(), plans.front(), state_.limits.total, pipeline_).run();
    } else {
      schedule(job, plans, state_.limits, pipeline_);
    }
    pipeline_.finish();
    outcome.has_extreme_values = pipeline_.has_left_tiles_to_host();
    if (!factorisation && !outcome.has_extreme_values &&
        has_made_nan(job, pipeline_.inputs(job.back())))
      ThreadStateGuard::raise_in_caller(FE_INVALID);
  } catch (const std::exception& error) {
    pipeline_.abandon();
    outcome.fault.emplace() = error.what();
    outcome.kind = kind_of(error);
  }
  ThreadStateGuard::raise_in_caller(pipeline_.raised_flags());
  outcome.elements_delivered =
      factorisation ? factorisation->columns_written() : pipeline_.elements_delivered() - before;
  return outcome;
}

void DeviceSession::solve(const Problem& problem) {
  const std::optional<TilePlan> plan = plan_on(state_, problem);
  if (!plan) throw DeviceFault(describe(Reason::too_little_memory));
  const Outcome outcome = run({&problem, 1}, {&*plan, 1});
  if (outcome.fault) throw DeviceFault(outcome.fault->str(), outcome.kind);
  if (outcome.has_extreme_values) throw DeviceFault(describe(Reason::extreme_values));
}

ChosenDevice required_device(std::span<const DeviceInfo> devices, const Settings& settings) {
  if (const auto index = choose_device(devices, settings))
    return {*index, stored_state(devices[*index], settings, ranks_on_device(devices, settings))};
  if (!settings.device.empty()) {
    throw NoDevice("no device matches OFFBLAS_DEVICE=" + settings.device +
                   "; `offblas devices` lists them");
  }
  throw NoDevice(devices.empty() ? "no OpenCL driver offers a device"
                                 : "found no GPU; OFFBLAS_MODE=device uses a CPU device too");
}

ChosenDevice look_for_device(Settings settings) {
  settings.mode = Mode::device;
  const auto worker = start_worker(settings);
  if (worker->channel().has_setback == 0)
    MachineRecord(settings.cache_folder).write(worker->devices());
  return required_device(worker->devices(), settings);
}

std::unique_ptr<DeviceSession> open_session(std::unique_ptr<WorkerProcess> worker,
                                            const Settings& settings, int lanes) {
  auto [device, state] = required_device(worker->devices(), settings);
  worker->channel().timeline.is_on = settings.trace_file.empty() ? 0 : 1;
  return std::make_unique<DeviceSession>(std::move(worker), device, std::move(state), lanes);
}

}  // namespace offblas
