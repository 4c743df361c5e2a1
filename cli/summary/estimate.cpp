#include "cli/summary/estimate.hpp"

#include "system/clock.hpp"
#include "workload/named_call.hpp"

namespace offblas::cli {
namespace {

// The limit on the time spent predicting the calls of a summary. Predicting one LAPACK call takes a
// dry run that lasts from microseconds to most of a second, so a limit on the number of predictions
// would not bound the wait. A real program's report needs only a small part of this time.
constexpr Seconds kPredictionTimeLimit = 2;

double flops_of(const NamedCall& call) { return total_flops(call.task()->work()); }

// Returns a call like `first`, the first of a bin, with its sizes scaled to about `flops`. The time
// on a device is far from proportional to the flops, and a bin spans a factor of eight in them.
NamedCall resized_to(double flops, const NamedCall& first) {
  const auto scaled_by = [&](double factor) {
    NamedCall call = first;
    for (Index& size : call.sizes) {
      if (size > 1) size = std::max<Index>(2, std::llround(factor * static_cast<double>(size)));
    }
    return call;
  };
  // The flops are a power of the sizes, whose exponent shows when the sizes are halved.
  const double own = flops_of(first);
  const double exponent = std::log2(own / flops_of(scaled_by(0.5)));
  if (!(exponent > 0.5)) return first;
  return scaled_by(std::clamp(std::pow(flops / own, 1 / exponent), 0.5, 2.0));
}

// An eigensolver's flags may ask for a range of eigenvectors, whose bounds the report does not
// record. Returns the call for all vectors or that for none, whichever is nearer to `flops`.
NamedCall with_all_or_no_vectors(double flops, const NamedCall& call) {
  const bool has_range = call.flags.starts_with("VI") || call.flags.starts_with("VV");
  const std::string& name = call.routine;
  if (!has_range || !(name.ends_with("evr") || name.ends_with("evx") || name.ends_with("gvx")))
    return call;
  const NamedCall all{name, "VA", call.sizes}, none{name, "NA", call.sizes};
  return flops * flops > flops_of(all) * flops_of(none) ? all : none;
}

// Builds a Task for a call that stands for those of a size bin. Returns null if this version of
// offblas cannot plan that call.
std::unique_ptr<Task> representative_task(const std::string& routine, const SizeBin& size) {
  const double flops = size.flops / static_cast<double>(size.calls);
  // A batch's flops also depend on the number of its products.
  const bool has_other_sizes = size.calls > 1 && routine.find("_batch") == std::string::npos;
  // If the recorded flags need arguments that the report lacks, retry with only the first.
  for (const std::string& flags : {size.flags, size.flags.substr(0, 1)}) {
    try {
      const NamedCall first = with_all_or_no_vectors(flops, {routine, flags, size.sizes});
      return (has_other_sizes ? resized_to(flops, first) : first).task();
    } catch (const std::invalid_argument&) {
    }
  }
  return nullptr;
}

// The calls of a size bin that would run on the device, and their time on either side.
struct MovedCalls {
  std::uint64_t calls = 0;
  Seconds on_host = 0, on_device = 0;
  bool are_too_large = false;  // No call moves, for lack of device memory.
};

// Predicts the device's time for the calls in a size bin, by scaling one call's time with the bin's
// flop count. The calls that passed the same matrix again are priced with that matrix resident, if
// that is faster. Calls that the device would not speed up are left out.
MovedCalls calls_for_device(const std::string& routine, const SizeBin& size,
                            const Forecast& forecast) {
  const std::unique_ptr<Task> task = size.calls > 0 ? representative_task(routine, size) : nullptr;
  if (!task) return {};
  const auto count = static_cast<double>(size.calls),
             scale = size.flops / count / total_flops(task->work());
  const Seconds on_host = size.host_seconds / count;
  const std::optional<DevicePlan> plan = forecast.plan_whole_or_in_parts(*task);
  if (!plan && forecast.is_too_large(*task)) return {.are_too_large = true};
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

// The wall time of the run if the calls of each routine took their time in `estimated`.
Seconds wall_time_with(const std::map<std::string, Tally>& estimated, const Summary& summary) {
  // Calls that ran side by side still do. Some may gain less than the others, so the run lasts at
  // least as long as one process needs for one routine, and as one call on the host.
  Tally all;
  Seconds longest = 0;
  for (const auto& [name, tally] : estimated) {
    all.add(tally);
    const RoutineSummary& measured = summary.routines.at(name);
    if (measured.seconds() > 0) {
      longest =
          std::max(longest, measured.longest_in_one_process * tally.seconds() / measured.seconds());
    }
    if (tally.host_calls > 0)
      longest = std::max(longest, tally.host_seconds / static_cast<double>(tally.host_calls));
  }
  // The calls of one machine take turns on its one GPU.
  const Seconds on_each_gpu = all.device_seconds / static_cast<double>(summary.node_count());
  const Seconds outside = summary.wall_seconds - summary.busy_seconds;
  return std::max(longest,
                  outside + std::max(all.seconds() * summary.wall_share_of_calls(), on_each_gpu));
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
    const MovedCalls moved = calls_for_device(*name, *size, forecast);
    if (moved.are_too_large) too_large_seconds += size->host_seconds;
    if (moved.calls > 0) {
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
  if (summary.wall_seconds > 0) wall_seconds = wall_time_with(routines, summary);
}

Json Estimate::as_json() const {
  Json all{{"for", basis},
           {"wall_seconds", wall_seconds > 0 ? Json(wall_seconds) : Json()},
           {"too_large_seconds", too_large_seconds},
           {"start_seconds", start_seconds},
           {"unpriced_sizes", unpriced_sizes},
           {"routines", Json::object()}};
  for (const auto& [name, tally] : routines) all["routines"][name] = tally.as_json();
  return all;
}

}  // namespace offblas::cli
