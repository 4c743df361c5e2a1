#include "offload/dispatch/worker_supervisor.hpp"

#include "heuristics/device_choice.hpp"
#include "offload/dispatch/calibration.hpp"
#include "offload/transport/trace.hpp"
#include "tuning_db/kernel_cache.hpp"
#include "tuning_db/savings_record.hpp"

namespace offblas {
namespace {

// Emulation is blamed first for a fault, since the native kernels can do without it. Otherwise it
// is the call's most special program, whose loss stops the fewest other calls.
command::Prepare program_to_blame(const RequiredKernels& kernels, const DevicePlan& plan) {
  if (const std::optional<Int8Kernel> int8 = plan.int8_kernel())
    return {kernels.precision, plan.kernel, ProgramId::emulation, *int8};
  return {kernels.precision, plan.kernel, kernels.last_program()};
}

}  // namespace

WorkerSupervisor::WorkerSupervisor(const Settings& settings, int copy_threads, Report& report,
                                   Clock clock)
    : settings_(settings),
      copy_threads_(copy_threads),
      report_(report),
      clock_(clock),
      machine_(settings.cache_folder) {
  status_.cached_programs = cached_programs(settings_.cache_folder);
  const auto devices = machine_.read();
  if (!devices) return;
  const std::optional<std::size_t> index = choose_device(*devices, settings);
  status_.index = index.value_or(0);
  if (settings.mode != Mode::automatic) return;
  if (index) {
    publish(required_device(*devices, settings).state);
  } else {
    // Earlier workers found no device. If the user has named one, it is looked for again all the
    // same.
    status_.is_ruled_out = settings.device.empty();
  }
}

void WorkerSupervisor::publish(DeviceState device) {
  history_.apply_to(device);
  status_.device = std::make_shared<const DeviceState>(std::move(device));
}

bool WorkerSupervisor::spawn() noexcept try {
  // The worker may have retired an idle session, which `wake` finds out.
  if (session_ && wake()) release();
  launch_ = shared_launch(settings_, status_.index);
  if (!session_ && !spawned_) spawned_ = std::make_unique<WorkerConnection>(launch_);
  if (launch_.options.lingers)
    SavingsRecord(settings_.cache_folder, launch_.options.address()).clear();
  return true;
} catch (const std::exception& error) {
  note_fault(error.what(), kind_of(error), {});
  return false;
}

bool WorkerSupervisor::prepare(std::span<const RequiredKernels> kernels) noexcept {
  if (session_) wake();
  FaultHistory::Attempt attempt;
  try {
    if (!session_) start();
    if (!session_) return true;
    for (const RequiredKernels key : kernels) {
      if (session_->state().has_kernels_for(key)) build(key, attempt);
    }
    status_.cached_programs = cached_programs(settings_.cache_folder);
    publish(session_->state());
    status_.is_running = true;
    if (session_->worker().launch().options.is_shared()) status_.board = session_->worker().board();
    release();
    return true;
  } catch (const std::exception& error) {
    note_fault(error.what(), kind_of(error), attempt);
    return false;
  }
}

// Connects to the worker of the wanted device. A shared worker serves one device, and only the list
// of devices that it sends tells whether that is the right one; if not, another worker is tried.
std::unique_ptr<WorkerConnection> WorkerSupervisor::connect() {
  for (bool was_redirected = false;; was_redirected = true) {
    // The connection that `spawn` made may have been used up, or its worker may have ended.
    if (!spawned_) spawned_ = std::make_unique<WorkerConnection>(launch_);
    auto worker = start_worker(std::move(spawned_));
    const WorkerOptions& options = worker->launch().options;
    status_.index = choose_device(worker->devices(), settings_).value_or(options.device);
    if (!options.is_shared() || status_.index == options.device) return worker;
    launch_.options.device = status_.index;
    if (was_redirected) launch_.make_private();
  }
}

void WorkerSupervisor::start() {
  std::vector<DeviceInfo> devices;
  bool is_whole_list = true;
  try {
    auto worker = connect();
    devices = worker->devices();
    is_whole_list = worker->channel().has_warning == 0;
    note_warning(*worker);
    session_ = open_session(std::move(worker), settings_, copy_threads_);
    history_.apply_to(session_->state());
    static_assert(Channel::kMaxDevices <= 64, "the ledger has one bit for each device");
    if (Ledger* ledger = report_.ledger())
      ledger->add_device(session_->index(), session_->state().info.name.view());
  } catch (const NoDevice& absence) {
    // A machine without a GPU gets a warning only if the user has asked for a device.
    const std::string message = std::string("running on the host: ") + absence.what();
    const bool was_asked_for = settings_.mode == Mode::device || !settings_.device.empty();
    was_asked_for ? settings_.log.warn(message) : settings_.log.trace(message);
    status_.is_ruled_out = true;
  }
  if (is_whole_list) machine_.write(devices);
}

void WorkerSupervisor::try_to_build(const command::Prepare& variant,
                                    FaultHistory::Attempt& attempt) {
  attempt.variant = variant;
  const std::string refusal = session_->try_variant(variant);
  if (refusal.empty()) return;
  history_.disable(variant);
  history_.apply_to(session_->state());
  // The worker's own warning is dropped, since the one below says the same.
  session_->worker().take_warning();
  count_fault();
  settings_.log.warn(session_->state().info.name.str() + ": disabling " + describe(variant) +
                     " for precision " + letter_of(variant.precision) + ": " + refusal);
}

void WorkerSupervisor::build(RequiredKernels kernels, FaultHistory::Attempt& attempt) {
  const Precision precision = kernels.precision;
  const DeviceState& device = session_->state();
  const PrecisionProfile& profile = device.profile.precisions[index_of(precision)];
  // A program that is wanted ahead of the multiply is built for the variant that is tried first.
  if (!kernels.programs[index_of(ProgramId::multiply)])
    return try_to_build({precision, device.kernel(precision), kernels.last_program()}, attempt);
  const std::optional<KernelParameters>& kernel = device.kernels[index_of(precision)];
  while (!kernel) {
    if (profile.kernels.empty()) return;
    try_to_build({precision, profile.kernels.front()}, attempt);
  }

  const auto build_int8 = [&](const Int8Kernel& int8) {
    try_to_build({precision, *kernel, ProgramId::emulation, int8}, attempt);
    return device.int8_kernels[index_of(precision)].has_value();
  };

  // A reproducible run does not calibrate, since new rates could make it place calls otherwise than
  // the last run did.
  if (!profile.is_measured && settings_.mode == Mode::automatic && !settings_.reproducible) {
    attempt.device_bytes = std::min(device.limits.total, Index{1} << 30);
    calibrate_once(*session_, precision, settings_, build_int8);
  }
  while (device.wants_emulation(precision) &&
         device.int8_kernels[index_of(precision)] != device.profile.emulation.kernels.front())
    build_int8(device.profile.emulation.kernels.front());
  const ProgramSet missing = kernels.missing_from(device.built_programs);
  for (const ProgramInfo& program : kPrograms) {
    if (is_made_of_commands(program.id) && missing[index_of(program.id)] &&
        device.has_kernels_for(kernels))
      try_to_build({precision, *kernel, program.id}, attempt);
  }
}

std::optional<DeviceSession::Outcome> WorkerSupervisor::run(const Routine& routine,
                                                            const DevicePlan& plan) noexcept {
  if (!wake() || !has_emulation_for(plan, routine.kernels().precision)) return std::nullopt;
  const DeviceSession::Outcome outcome = session_->run(routine, plan);
  if (!settings_.trace_file.empty()) write_trace();
  const FaultHistory::Attempt attempt{program_to_blame(routine.kernels(), plan), plan.device_bytes};
  if (outcome.fault) {
    note_fault(outcome.fault->view(), outcome.kind, attempt);
  } else {
    history_.note_success(*attempt.variant);
    release();
  }
  return outcome;
}

void WorkerSupervisor::free_lost_copies() noexcept try {
  if (!wake()) return;
  session_->free_lost_copies();
  release();
} catch (const std::exception& error) {
  note_fault(error.what(), kind_of(error), {});
}

bool WorkerSupervisor::has_emulation_for(const DevicePlan& plan, Precision precision) noexcept {
  const std::optional<Int8Kernel> int8 = plan.int8_kernel();
  const std::optional<Int8Kernel>& built = session_->state().int8_kernels[index_of(precision)];
  if (!int8 || int8 == built) return true;
  FaultHistory::Attempt attempt;
  try {
    try_to_build({precision, plan.kernel, ProgramId::emulation, *int8}, attempt);
    publish(session_->state());
  } catch (const std::exception& error) {
    note_fault(error.what(), kind_of(error), attempt);
    return false;
  }
  if (built) return true;
  release();
  return false;
}

void WorkerSupervisor::write_trace() noexcept try {
  append_trace(session_->worker().channel().timeline, session_->index(), settings_.trace_file);
} catch (const std::exception& error) {
  settings_.log.warn_once(error.what());
}

bool WorkerSupervisor::wake() noexcept {
  try {
    if (session_->wake()) return true;
    end_session();
  } catch (const std::exception& error) {
    note_fault(error.what(), kind_of(error), {});
  }
  return false;
}

void WorkerSupervisor::release() noexcept {
  note_warning(session_->worker());
  session_->release();
}

void WorkerSupervisor::end_session() noexcept {
  session_.reset();
  status_.is_running = false;
  status_.board.reset();
  status_.back_off_until = history_.back_off_until();
  if (!status_.device) return;
  try {
    DeviceState device = *status_.device;
    device.kernels = {};
    device.int8_kernels = {};
    device.built_programs = device.refused_programs = {};
    publish(std::move(device));
  } catch (const std::bad_alloc&) {
    status_.device.reset();
  }
}

void WorkerSupervisor::count_fault() noexcept {
  if (Ledger* ledger = report_.ledger()) ledger->add_fault();
}

void WorkerSupervisor::note_warning(WorkerConnection& worker) noexcept try {
  const auto warning = worker.take_warning();
  if (!warning) return;
  count_fault();
  settings_.log.warn(*warning + "; if this recurs, run `offblas doctor`");
} catch (const std::bad_alloc&) {
  // Without memory the warning is dropped.
}

void WorkerSupervisor::note_fault(std::string_view cause, FaultKind kind,
                                  const FaultHistory::Attempt& attempt) noexcept {
  if (kind == FaultKind::busy) return end_session();
  if (kind == FaultKind::wrong_result && session_) session_->worker().kill_worker();
  count_fault();
  try {
    const std::string next = history_.note_fault(kind, attempt, session_ != nullptr, clock_());
    const std::string device = session_ ? session_->state().info.name.str() + ": " : "";
    settings_.log.warn(device + std::string(cause) + "; no result is lost, and " + next);
  } catch (const std::bad_alloc&) {
    // Without memory the warning is dropped, and the session still ends.
  }
  end_session();
}

void WorkerSupervisor::disown() {
  if (spawned_) spawned_->disown();
  if (session_) session_->worker().disown();
}

}  // namespace offblas
