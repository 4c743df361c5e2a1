#include "cblas_shim/counted_call.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

extern "C" [[gnu::visibility("hidden")]] const char offblas_to_counter[];

namespace offblas {
namespace {

constexpr std::uint16_t kDecodedCalls = 256;

bool is_small(const TimedRequest& request) {
  return std::ranges::max(request.sizes) < kSmallestUsefulOrder;
}

// Says no while the binding's first calls are made.
bool may_count_as_small(const Binding& binding) {
  if (binding.calls_decoded.load(std::memory_order_relaxed) < kDecodedCalls) {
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
  return is_small(request) && may_count_as_small(*offblas_binding);
}

void run_without_device_path(const TimedRequest& request, const std::function<void()>& forward) {
  Process& process = Process::get();
  const Reason reason = request.is_query    ? Reason::workspace_query
                        : is_small(request) ? Reason::too_small
                                            : Reason::no_device_path;
  TimedCall timed(process.report().ledger(), request.id);
  forward();
  timed.end({request.id, reason});
  if (!process.settings().log.shows_calls() || !timed.is_listed(false)) return;
  try {
    const ThreadStateGuard guard;
    process.settings().log.trace(
        request.is_query ? fmt::format("{}: {}", request.id.name, describe(reason))
                         : fmt::format("{} {}: host ({})", request.id.name,
                                       fmt::join(request.sizes, "x"), describe(reason)));
  } catch (const std::exception&) {
    // Only the line is lost.
  }
}

}  // namespace offblas
