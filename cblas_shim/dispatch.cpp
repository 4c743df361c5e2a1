#include "cblas_shim/dispatch.hpp"

#include <fmt/format.h>

#include "cblas_shim/process.hpp"
#include "settings/clock.hpp"

// Referring to it also makes the linker export a program's own, so that the host BLAS finds it.
extern "C" [[gnu::weak, gnu::visibility("default")]] void xerbla_(const char* name,
                                                                  const void* position,
                                                                  std::size_t name_length);

namespace offblas {
namespace {

constinit thread_local QuickCalls quick_calls;

// Nothing for a call whose place must not depend on timing, or whose sizes do not bound its work.
std::optional<QuickCalls::Call> as_excusable(Job job, const Resolution& host,
                                             const Settings& settings) {
  if (settings.mode != Mode::automatic || settings.reproducible || host.routine == nullptr ||
      job.size() != 1 || job.front().count != 1)
    return std::nullopt;
  return QuickCalls::Call{host.routine, job.front().m(), job.front().n(), job.front().k()};
}

// Kept apart from the path of small calls, which has no use for its stack frame.
[[gnu::noinline]] bool place_and_count(Process& process, Routine routine, Job job,
                                       const HostBlas& host, std::optional<Reason> plain_reason,
                                       std::optional<HostCall>& timed) {
  const TimedPlacement placed = place(routine, job, host, plain_reason);
  if (!process.settings().report_file.empty()) {
    const ThreadStateGuard guard;
    const Side side = placed.device_delivered ? Side::device : Side::host;
    process.report().count(routine, job, side);
    process.report().add_time(routine, side, placed.end - placed.start, placed.saved);
  }
  if (!placed.solved) timed = {routine, placed.end, placed.forecast, placed.decision.reason};
  return placed.solved;
}

bool solved_by_device(Routine routine, Job job, Handling handling, const Resolution& host,
                      std::optional<HostCall>& timed) try {
  Process& process = Process::get();
  const Settings& settings = process.settings();
  std::optional<Reason> reason = handling == Handling::host_only
                                     ? Reason::order_matters
                                     : plainly_for_host(job, settings.mode);
  if (!reason && needs_host_arithmetic()) reason = Reason::host_arithmetic;
  const auto excusable = reason ? std::nullopt : as_excusable(job, host, settings);
  if (excusable && quick_calls.excuse(*excusable)) reason = Reason::was_quick;
  const bool is_reported = !settings.report_file.empty();
  // Reading the clock would cost a small call more than it takes.
  const bool is_timed = !reason || (is_reported && !plainly_for_host(job, Mode::automatic));
  if (is_timed || settings.log.shows_calls()) {
    if (place_and_count(process, routine, job, *host.blas, reason, timed)) return true;
    if (timed) timed->may_excuse_others = excusable;
    return false;
  }
  if (is_reported) process.report().count(routine, job, Side::host);
  return false;
} catch (const std::bad_alloc&) {
  return false;
}

}  // namespace

void log_call(const Log& log, Routine routine, Job job, const Placement& placement) {
  if (!log.shows_calls()) return;
  const Decision& decision = placement.decision;
  std::string line = name_of(routine);
  if (!job.empty()) line += fmt::format(" {}x{}x{}", job[0].m(), job[0].n(), job[0].k());
  if (job.size() > 1) line += fmt::format(" and {} more groups", job.size() - 1);
  if (job.size() == 1 && job[0].count != 1) line += fmt::format(", {} times", job[0].count);
  const bool began_on_host = decision.target == Target::slice;
  line += fmt::format(": {} ({}",
                      !placement.device_delivered ? "host"
                      : began_on_host             ? "host, then device"
                                                  : "device",
                      describe(decision.reason));
  if (decision.on_host > 0) {
    line += fmt::format("; predicted {:.3f} ms on the host, {:.3f} on the device",
                        decision.on_host * 1e3, decision.on_device * 1e3);
  }
  if (placement.device_delivered && !decision.plans.empty())
    line += "; " + describe(decision.plans[0].kernel);
  log.trace(line + placement.shares + ")");
}

TimedPlacement place(Routine routine, Job job, const HostBlas& host,
                     std::optional<Reason> plain_reason) noexcept {
  const ThreadStateGuard guard;
  const Seconds start = now();
  Placement placement;
  try {
    Process& process = Process::get();
    if (plain_reason) {
      placement.decision.reason = *plain_reason;
    } else {
      placement = process.crew().run(job, host);
    }
    log_call(process.settings().log, routine, job, placement);
  } catch (const std::exception&) {
    // Out of memory. `placement` still tells whether the host has work to do.
  }
  const Seconds end = now(), on_host = placement.decision.on_host;
  const Seconds saved = placement.device_delivered && on_host > 0 ? on_host - (end - start) : 0;
  return {std::move(placement), start, end, saved};
}

void HostCall::finish() const noexcept {
  const ThreadStateGuard guard;
  const Seconds taken = now() - start;
  Process& process = Process::get();
  process.report().add_time(routine, Side::host, taken);
  if (forecast) process.crew().note_host_time(*forecast, taken);
  if (may_excuse_others) quick_calls.note(*may_excuse_others, reason, taken);
}

bool dispatch(Routine routine, Job job, Handling handling, const Resolution& host,
              std::optional<HostCall>& timed) noexcept {
  if (!InsideHostBlas::now() && solved_by_device(routine, job, handling, host, timed)) return true;
  if (host.routine != nullptr && (handling != Handling::by_parts || host.is_callers_own))
    return false;
  for (const Problem& problem : job) host.blas->run(problem);
  return true;
}

void note_invalid(Routine routine, int position, const Resolution& host) {
  const bool is_reported = host.routine != nullptr || xerbla_ != nullptr;
  try {
    const ThreadStateGuard guard;
    Process& process = Process::get();
    process.report().count(routine, {}, Side::host);
    const std::string message =
        fmt::format("{}: parameter {} is invalid", name_of(routine), position);
    const Log& log = process.settings().log;
    is_reported ? log.trace(message) : log.warn(message + "; the call did nothing");
  } catch (const std::exception&) {
    // Out of memory: only the message is lost.
  }
  if (host.routine != nullptr || !is_reported) return;
  std::array<char, 32> name{};
  const std::string_view plain = name_of(routine);
  std::transform(plain.begin(), plain.end(), name.begin(), [](char letter) {
    return letter >= 'a' ? static_cast<char>(letter - 'a' + 'A') : letter;
  });
  const std::int64_t either_width = position;
  xerbla_(name.data(), &either_width, plain.size());
}

}  // namespace offblas
