#include "cblas_shim/counted_call.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cblas_shim/stubs.hpp"

namespace offblas {
namespace {

// How many calls of each binding are recorded in full before small calls are only counted.
constexpr std::uint16_t kCallsToDecode = 256;

bool is_small(const TimedRequest& request) {
  return std::ranges::max(request.sizes) < kSmallestUsefulOrder;
}

// Whether small calls of this binding may be counted without decoding: only after its first
// kCallsToDecode calls, which this function counts, and only with reporting on and call logging
// off.
bool may_count_as_small(const Binding& binding) {
  if (binding.calls_decoded.load(std::memory_order_relaxed) < kCallsToDecode) {
    ++binding.calls_decoded;
    return false;
  }
  Process& process = Process::get();
  return process.report().is_on() && !process.settings().log.shows_calls();
}

}  // namespace

void count_decoded_call(CountedSignature signature, const void* counter) {
  const Binding& binding = *offblas_binding;
  if (binding.stub == nullptr || binding.short_cut != nullptr || binding.host.routine == nullptr ||
      !may_count_as_small(binding) || Process::get().mode() == Mode::device)
    return;
  binding.signature = signature;
  binding.counter = counter;
  binding.short_cut = offblas_to_counter;
}

bool is_counted_as_small(const TimedRequest& request) {
  return is_small(request) && !request.is_query && may_count_as_small(*offblas_binding);
}

void run_host_only_routine(const TimedRequest& request, const std::function<void()>& forward) {
  Process& process = Process::get();
  const Reason reason = request.is_query    ? Reason::workspace_query
                        : is_small(request) ? Reason::too_small
                                            : Reason::no_device_path;
  TimedCall timed(process.report().ledger(), request.id);
  forward();
  CallRecord record{.id = request.id, .host_reason = reason};
  std::copy_n(request.sizes.begin(), std::min(request.sizes.size(), record.leading.sizes.size()),
              record.leading.sizes.begin());
  timed.end(record);
  if (!process.settings().log.shows_calls() || !timed.is_listed(/*was_on_device=*/false)) return;
  try {
    const ThreadStateGuard guard;
    process.settings().log.trace(
        request.is_query ? fmt::format("{}: {}", request.id.name, describe(reason))
                         : fmt::format("{} {}: host ({})", request.id.name,
                                       fmt::join(request.sizes, "x"), describe(reason)));
  } catch (const std::exception&) {
    // Out of memory while formatting. The call has succeeded, and only its log line is lost.
  }
}

}  // namespace offblas
