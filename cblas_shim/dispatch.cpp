#include "cblas_shim/dispatch.hpp"

#include <fmt/format.h>

#include "cblas_shim/process.hpp"

// The standard BLAS error handler, which is null if nothing defines it. This reference also makes
// the linker export a program's own xerbla_, so that the host BLAS finds it.
extern "C" [[gnu::weak, gnu::visibility("default")]] void xerbla_(const char* name,
                                                                  const void* position,
                                                                  std::size_t name_length);

namespace offblas {

std::optional<Index> dispatch(const Routine& routine, RoutineId id, const Decoding& decoding,
                              const Resolution& host, const std::function<Index()>& forward) {
  Call call{id, *host.blas, host.routine};
  call.leading = decoding.leading;
  const Handling handling = decoding.handling;
  // Handling::by_parts marks a call for which the host's routine would read operands that it should
  // not. Such a call is forwarded only if the caller would have reached that routine anyway.
  if (host.routine != nullptr && (handling != Handling::by_parts || host.is_callers_own))
    call.forward = std::ref(forward);
  if (handling == Handling::host_only)
    call.reason = decoding.is_query     ? Reason::workspace_query
                  : routine.is_lapack() ? Reason::nothing_to_multiply
                                        : Reason::order_matters;
  if (handling == Handling::as_before) call.reason = Reason::same_order;
  Process* process = nullptr;
  try {
    process = &Process::get();
  } catch (const std::bad_alloc&) {
    return run_on_host(routine, call);
  }
  return process->dispatcher().run(routine, call);
}

void note_invalid(RoutineId id, int position, const Resolution& host) {
  const bool is_reported = host.routine != nullptr || xerbla_ != nullptr;
  try {
    const ThreadStateGuard guard;
    Process& process = Process::get();
    if (Ledger* ledger = process.report().ledger()) ledger->add({id, Reason::invalid_argument});
    const std::string message = fmt::format("{}: parameter {} is invalid", id.name, position);
    const Log& log = process.settings().log;
    is_reported ? log.trace(message) : log.warn(message + "; the call did nothing");
  } catch (const std::exception&) {
    // Out of memory: the log message is lost, but xerbla is still called below.
  }
  if (host.routine != nullptr || !is_reported) return;
  std::array<char, 32> name{};
  const std::string_view plain = id.name;
  std::transform(plain.begin(), plain.end(), name.begin(), [](char letter) {
    return letter >= 'a' ? static_cast<char>(letter - 'a' + 'A') : letter;
  });
  // On a little-endian CPU, xerbla reads the right value whether its integers have 32 or 64 bits.
  const std::int64_t either_width = position;
  xerbla_(name.data(), &either_width, plain.size());
}

}  // namespace offblas
