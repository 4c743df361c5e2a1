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

// The calls of a size bin that would run on the device, and their time on either side.
struct MovedCalls {
  std::uint64_t calls = 0;
  Seconds on_host = 0, on_device = 0;
};

// Predicts the device's time for the calls in a size bin, by scaling one call's time with the bin's
// flop count. The calls that passed the same matrix again are priced with that matrix resident, if
// that is faster. Calls that the device would not speed up are left out.
MovedCalls calls_for_device(const std::string& routine, const SizeBin& size,
                            const Forecast& forecast) {
  const std::unique_ptr<Task> task = representative_task(routine, size);
  if (!task || size.calls == 0) return {};
  double flops = 0;
  for (const Work& step : task->work()) flops += step.flops;
  const auto count = static_cast<double>(size.calls), scale = size.flops / count / flops;
  const Seconds on_host = size.host_seconds / count;
  const std::optional<DevicePlan> plan = forecast.plan(*task);
  const Seconds streamed = plan ? scale * plan->time.total : 0;
  const bool is_streamed = streamed > 0 && streamed < on_host;

  MovedCalls moved;
  if (const auto resident = size.repeated_calls > 0 ? forecast.resident(*task) : std::nullopt) {
    const std::uint64_t calls = std::min(size.repeated_calls, size.calls);
    const auto repeats = static_cast<double>(calls);
    const Seconds on_device =
        scale *
        (repeats * resident->call + static_cast<double>(size.repeated_matrices) * resident->upload);
    if (on_device < repeats * (is_streamed ? streamed : on_host))
      moved = {calls, repeats * on_host, on_device};
  }
  if (!is_streamed) return moved;
  return {size.calls, size.host_seconds,
          moved.on_device + static_cast<double>(size.calls - moved.calls) * streamed};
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
    if (const MovedCalls moved = calls_for_device(*name, *size, forecast); moved.calls > 0) {
      Tally& tally = routines[*name];
      const std::uint64_t calls = std::min(moved.calls, tally.host_calls);
      tally.host_calls -= calls;
      tally.host_seconds = std::max(0.0, tally.host_seconds - moved.on_host);
      tally.add({.device_calls = calls,
                 .device_seconds = moved.on_device,
                 .saved_seconds = moved.on_host - moved.on_device});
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
