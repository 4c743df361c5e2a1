#include "cli/summary/estimate.hpp"

#include "system/clock.hpp"
#include "workload/named_call.hpp"

namespace offblas::cli {
namespace {

// The limit on the time spent predicting the calls of a summary. Predicting one LAPACK call takes a
// dry run that lasts from microseconds to most of a second, so a limit on the number of predictions
// would not bound the wait. A real program's report needs only a small part of this time.
constexpr Seconds kPredictionTimeLimit = 2;

// Builds a Task for the call whose arguments a size bin has recorded. Returns null if this version
// of offblas cannot plan that call.
std::unique_ptr<Task> representative_task(const std::string& routine, const SizeBin& size) {
  // If the recorded flags are rejected, retry with only the first. An eigensolver's flags may ask
  // for a range of eigenvalues, whose bounds the report does not record.
  for (const std::string& flags : {size.flags, size.flags.substr(0, 1)}) {
    try {
      return NamedCall{routine, flags, size.sizes}.task();
    } catch (const std::invalid_argument&) {
    }
  }
  return nullptr;
}

// Predicts the device's time for all calls in a size bin, by scaling one call's time with the bin's
// flop count. Returns nothing unless that is less than the bin's time on the host.
std::optional<Seconds> time_if_faster(const std::string& routine, const SizeBin& size,
                                      const Forecast& forecast) {
  const std::unique_ptr<Task> task = representative_task(routine, size);
  const auto plan = task ? forecast.plan(*task) : std::nullopt;
  if (!plan) return std::nullopt;
  double flops = 0;
  for (const Work& step : task->work()) flops += step.flops;
  const Seconds on_device = plan->time.total * size.flops / flops;
  return on_device > 0 && on_device < size.host_seconds ? std::optional(on_device) : std::nullopt;
}

}  // namespace

Estimate::Estimate(const Summary& summary, const Forecast& forecast) : basis(forecast.basis) {
  struct Bin {
    const std::string* routine;
    const SizeBin* size;
  };
  std::vector<Bin> bins;
  for (const auto& [name, routine] : summary.routines) {
    // Start with every call on the host. A call that really ran on a device gets the host time that
    // was predicted for it: its measured time plus the time that it saved.
    Tally& tally = routines[name];
    tally.host_calls = routine.device_calls + routine.host_calls;
    tally.host_seconds = std::max(0.0, routine.seconds() + routine.saved_seconds);
    for (const auto& [key, size] : routine.size_bins) bins.push_back({&name, &size});
  }
  std::ranges::stable_sort(bins, std::greater(),
                           [](const Bin& bin) { return bin.size->host_seconds; });
  const Seconds deadline = now() + kPredictionTimeLimit;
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
      start_seconds = forecast.device.profile.start_seconds;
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
