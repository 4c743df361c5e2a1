#include "offload/device_blas/device_session.hpp"

#include "heuristics/device_choice.hpp"
#include "offload/device_blas/blas_routine.hpp"
#include "offload/transport/trace.hpp"
#include "tuning_db/database.hpp"
#include "tuning_db/machine_record.hpp"

namespace offblas {
namespace {

// Shrinks the transfer rings to what this many copy threads can fill. Otherwise a pool of
// single-threaded processes would pin gigabytes of memory for nothing.
void fit_rings_to_threads(PipelineParameters& pipeline, int copy_threads) {
  const Index enough = Index{copy_threads} * (8 << 20);
  if (pipeline.ring_bytes <= enough) return;
  pipeline.ring_bytes = enough;
  pipeline.transfer_bytes = std::min(pipeline.transfer_bytes, enough / 2);
  pipeline.chunk_bytes = std::min(pipeline.chunk_bytes, enough / 4);
}

}  // namespace

DeviceState stored_state(const DeviceInfo& info, const Settings& settings, int ranks) {
  ProfileLookup lookup = find_profile(info, settings.database);
  for (const std::string& complaint : lookup.complaints) settings.log.warn_once(complaint);
  lookup.profile.pipeline.is_direct &= info.shares_host_memory;
  for (const Precision precision : kPrecisions) {
    if (!info.supports(precision))
      lookup.profile.precisions[index_of(precision)].kernels = {kPackOnlyKernel};
  }
  return {.info = info,
          .profile = std::move(lookup.profile),
          .limits = memory_limits(info, settings.device_memory, ranks),
          .ranks = ranks,
          .fp64 = settings.fp64};
}

DeviceSession::DeviceSession(std::unique_ptr<WorkerConnection> worker, std::size_t device,
                             DeviceState state, int copy_threads)
    : worker_(std::move(worker)),
      index_(device),
      state_(std::move(state)),
      pipeline_(*worker_, {device, state_.profile.pipeline}, copy_threads) {}

bool DeviceSession::wake() {
  if (worker_->channel().phase.exchange(Phase::busy) == Phase::retired) return false;
  worker_->check_alive();
  return true;
}

void DeviceSession::release() {
  Phase busy = Phase::busy;
  worker_->channel().phase.compare_exchange_strong(busy, Phase::idle);
  // Wakes the worker, since other clients may be waiting for this session's device memory.
  worker_->channel().worker_bell.ring();
}

std::string DeviceSession::try_variant(const command::Prepare& variant) {
  pipeline_.prepare(variant);
  std::string refusal = worker_->channel().refusal.str();
  const bool has_passed = refusal.empty();
  const std::size_t precision = index_of(variant.precision), program = index_of(variant.program);
  state_.built_programs[precision][program] = has_passed;
  if (is_made_of_commands(variant.program)) {
    state_.refused_programs[precision][program] = !has_passed;
  } else if (variant.program == ProgramId::emulation) {
    state_.int8_kernels[precision] = has_passed ? std::optional(variant.int8) : std::nullopt;
  } else {
    state_.int8_kernels[precision].reset();
    state_.kernels[precision] = has_passed ? std::optional(variant.kernel) : std::nullopt;
  }
  return refusal;
}

DeviceSession::Outcome DeviceSession::run(const Routine& routine, const DevicePlan& plan) {
  const Index before = pipeline_.elements_delivered();
  const std::uint64_t emulated_before = worker_->channel().emulated_products;
  Outcome outcome;
  DeviceJob job{pipeline_, state_.limits, resident_slots_};
  try {
    const TraceScope call(worker_->channel().timeline, Activity::call);
    pipeline_.begin(routine.work(), routine.resident_bytes());
    resident_slots_.free_lost();
    outcome.left_to_host = routine.run(job, plan);
    // A routine that leaves early may not have waited for the commands that free resident matrices.
    pipeline_.finish();
  } catch (const std::exception& error) {
    pipeline_.abandon();
    outcome.fault.emplace() = error.what();
    outcome.kind = kind_of(error);
  }
  outcome.was_emulated = worker_->channel().emulated_products != emulated_before;
  outcome.raised_flags = job.raised_flags | pipeline_.raised_flags();
  outcome.progress = job.commit.conclude(pipeline_.elements_delivered() - before,
                                         !outcome.fault && !outcome.left_to_host);
  // The device error that the check has caught may also have spoilt earlier parts of the result,
  // and cancelled in their checksums. So the host recomputes everything where the inputs still
  // allow that. The blocks of a resident call can be too large to examine, and an error in them is
  // then only called doubtful.
  const bool may_be_spoilt =
      (outcome.fault && outcome.kind == FaultKind::wrong_result) ||
      (outcome.left_to_host == Reason::doubtful_result && routine.resident_bytes() > 0);
  if (may_be_spoilt && routine.can_start_over()) outcome.progress = {};
  return outcome;
}

void DeviceSession::solve(const Routine& routine) {
  const std::optional<DevicePlan> plan = routine.plan(state_, 1);
  if (!plan) throw DeviceFault(describe(Reason::too_little_memory));
  const Outcome outcome = run(routine, *plan);
  if (outcome.fault) throw DeviceFault(outcome.fault->str(), outcome.kind);
  if (outcome.left_to_host) throw DeviceFault(describe(*outcome.left_to_host));
}

void DeviceSession::solve(const Problem& problem) { solve(BlasRoutine(problem)); }

ChosenDevice required_device(std::span<const DeviceInfo> devices, const Settings& settings) {
  if (const auto index = choose_device(devices, settings))
    return {*index, stored_state(devices[*index], settings, ranks_on_device(devices, settings))};
  if (!settings.device.empty()) {
    throw NoDevice("no device matches OFFBLAS_DEVICE=" + settings.device +
                   "; `offblas devices` lists them");
  }
  for (const DeviceInfo& device : devices) {
    if (!device.can_serve())
      throw NoDevice(device.name.str() + " cannot be used: " + describe(device.obstacle));
  }
  throw NoDevice(devices.empty() ? "no OpenCL driver offers a device"
                                 : "found no GPU; OFFBLAS_MODE=device uses a CPU device too");
}

ChosenDevice look_for_device(Settings settings) {
  settings.mode = Mode::device;
  const auto worker = start_worker(settings);
  if (worker->channel().has_warning == 0)
    MachineRecord(settings.cache_folder).write(worker->devices());
  return required_device(worker->devices(), settings);
}

std::unique_ptr<DeviceSession> open_session(std::unique_ptr<WorkerConnection> worker,
                                            const Settings& settings, int copy_threads) {
  auto [device, state] = required_device(worker->devices(), settings);
  if (worker->launch().options.is_shared())
    fit_rings_to_threads(state.profile.pipeline, copy_threads);
  auto session =
      std::make_unique<DeviceSession>(std::move(worker), device, std::move(state), copy_threads);
  if (!settings.trace_file.empty()) {
    session->worker().channel().timeline.is_on = 1;
    session->pipeline().run(command::Trace{true});
  }
  return session;
}

}  // namespace offblas
