#include "cli/summary/estimate.hpp"

#include "cli/named_call.hpp"

namespace offblas::cli {
namespace {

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

}  // namespace

Estimate::Estimate(const Summary& summary, const Forecast& forecast) : basis(forecast.basis()) {
  for (const auto& [name, routine] : summary.routines) {
    Tally& tally = routines[name];
    tally.host_calls = routine.device_calls + routine.host_calls;
    tally.host_seconds = std::max(0.0, routine.seconds() + routine.saved_seconds);
    for (const auto& [key, size] : routine.sizes) {
      const std::unique_ptr<Task> task = task_like(name, size);
      const auto plan = task ? forecast.plan(*task) : std::nullopt;
      if (!plan) continue;
      double flops = 0;
      for (const Work& step : task->work()) flops += step.flops;
      const Seconds on_device = plan->time.total * size.flops / flops;
      if (!(on_device > 0 && on_device < size.host_seconds)) continue;
      const std::uint64_t calls = std::min(size.calls, tally.host_calls);
      tally.host_calls -= calls;
      tally.host_seconds = std::max(0.0, tally.host_seconds - size.host_seconds);
      tally.add({calls, 0, on_device, 0, size.host_seconds - on_device});
      start_seconds = forecast.device().profile.start_seconds;
    }
  }
}

Json Estimate::as_json() const {
  Json all{{"for", basis}, {"start_seconds", start_seconds}, {"routines", Json::object()}};
  for (const auto& [name, tally] : routines) all["routines"][name] = tally.as_json();
  return all;
}

}  // namespace offblas::cli
