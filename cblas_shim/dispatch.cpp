#include "cblas_shim/dispatch.hpp"

#include <fmt/format.h>

#include "cblas_shim/process.hpp"
#include "cblas_shim/thread_state_guard.hpp"

namespace offblas {
namespace {

void log_call(const Log& log, Routine routine, const Problem& problem, const Placement& placement) {
  const Decision& decision = placement.decision;
  std::string line =
      fmt::format("{} {}x{}x{}: {} ({}", name_of(routine), problem.m(), problem.n(), problem.k(),
                  placement.device_delivered ? "device" : "host", describe(decision.reason));
  if (decision.on_host > 0) {
    line += fmt::format("; predicted {:.3f} ms on the host, {:.3f} on the device",
                        decision.on_host * 1e3, decision.on_device * 1e3);
  }
  if (decision.plan) line += "; " + describe(decision.plan->kernel);
  log.trace(line + ")");
}

// Kept apart from the path of small calls, which has no use for its stack frame.
[[gnu::noinline]] bool place(Process& process, Routine routine, const Problem& problem,
                             const HostBlas& host, std::optional<Reason> plain_reason) {
  const ThreadStateGuard guard;
  Placement placement;
  try {
    if (plain_reason) {
      placement.decision.reason = *plain_reason;
    } else {
      placement = process.offloader().run(problem, host);
    }
    const Log& log = process.settings().log;
    if (log.shows_calls()) log_call(log, routine, problem, placement);
  } catch (const std::exception&) {
    // Out of memory. `placement` still tells whether the host has work to do.
  }
  process.report().count(routine, placement.device_delivered);
  return placement.solved;
}

bool solved_by_device(Routine routine, const Problem& problem, const HostBlas& host) try {
  Process& process = Process::get();
  const Settings& settings = process.settings();
  const std::optional<Reason> reason = plainly_for_host(problem, settings.mode);
  if (!reason || settings.log.shows_calls()) return place(process, routine, problem, host, reason);
  if (!settings.report_file.empty()) process.report().count(routine, false);
  return false;
} catch (const std::bad_alloc&) {
  return false;
}

}  // namespace

bool dispatch(Routine routine, const Problem& problem, const Resolution& host) noexcept {
  if (!InsideHostBlas::now() && solved_by_device(routine, problem, *host.blas)) return true;
  if (host.routine != nullptr) return false;
  host.blas->run(problem);
  return true;
}

void note_invalid(Routine routine, const char* argument, const Resolution& host) noexcept try {
  Process& process = Process::get();
  process.report().count(routine, false);
  const std::string message = fmt::format("{}: invalid {}", name_of(routine), argument);
  if (host.routine != nullptr) {
    process.settings().log.trace(message + "; left to the host BLAS");
  } else {
    process.settings().log.warn(message + "; the call did nothing");
  }
} catch (const std::exception&) {
  // Out of memory: only the message is lost.
}

}  // namespace offblas
