#include "cli/summary/estimate.hpp"

#include "cli/named_call.hpp"
#include "system/clock.hpp"

namespace offblas::cli {
namespace {

// Pricing a LAPACK call takes a dry run, from microseconds to most of a second long, so no count of
// bins bounds the wait. A real program's bins take a small part of this time.
constexpr Seconds kPricingSeconds = 2;

// Null if this version cannot plan it.
std::unique_ptr<Task> task_like(const std::string& routine, const RoutineSummary::Size& size) {
  // A report lacks the bounds of a range of eigenvalues, so such flags may be refused.
  for (const std::string& flags : {size.flags, size.flags.substr(0, 1)}) {
    try {
      return NamedCall{routine, flags, size.sizes}.task();
    } catch (const std::invalid_argument&) {
    }
  }
  return nullptr;
}

// The device's time for all calls of the bin, if that is less than the host's.
std::optional<Seconds> time_if_faster(const std::string& routine, const RoutineSummary::Size& size,
                                      const Forecast& forecast) {
  const std::unique_ptr<Task> task = task_like(routine, size);
  const auto plan = task ? forecast.plan(*task) : std::nullopt;
  if (!plan) return std::nullopt;
  double flops = 0;
  for (const Work& step : task->work()) flops += step.flops;
  const Seconds on_device = plan->time.total * size.flops / flops;
  return on_device > 0 && on_device < size.host_seconds ? std::optional(on_device) : std::nullopt;
}

}  // namespace

Estimate::Estimate(const Summary& summary, const Forecast& forecast) : basis(forecast.basis()) {
  struct Bin {
    const std::string* routine;
    const RoutineSummary::Size* size;
  };
  std::vector<Bin> bins;
  for (const auto& [name, routine] : summary.routines) {
    Tally& tally = routines[name];
    tally.host_calls = routine.device_calls + routine.host_calls;
    tally.host_seconds = std::max(0.0, routine.seconds() + routine.saved_seconds);
    for (const auto& [key, size] : routine.sizes) bins.push_back({&name, &size});
  }
  std::ranges::stable_sort(bins, std::greater(),
                           [](const Bin& bin) { return bin.size->host_seconds; });
  const Seconds deadline = now() + kPricingSeconds;
  for (unpriced_sizes = bins.size(); const auto& [name, size] : bins) {
    --unpriced_sizes;
    if (const std::optional<Seconds> on_device = time_if_faster(*name, *size, forecast)) {
      Tally& tally = routines[*name];
      const std::uint64_t calls = std::min(size->calls, tally.host_calls);
      tally.host_calls -= calls;
      tally.host_seconds = std::max(0.0, tally.host_seconds - size->host_seconds);
      tally.add({.device_calls = calls,
                 .device_seconds = *on_device,
                 .saved_seconds = size->host_seconds - *on_device});
      start_seconds = forecast.device().profile.start_seconds;
    }
    if (now() > deadline) break;
  }
}

Json Estimate::as_json() const {
  Json all{{"for", basis},
           {"start_seconds", start_seconds},
           {"unpriced_sizes", unpriced_sizes},
           {"routines", Json::object()}};
  for (const auto& [name, tally] : routines) all["routines"][name] = tally.as_json();
  return all;
}

}  // namespace offblas::cli
