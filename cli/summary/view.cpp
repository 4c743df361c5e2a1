#include "cli/summary/view.hpp"

#include <fmt/ranges.h>

namespace offblas::cli {
namespace {

// Formats `part` as a percentage of `whole`, or as "-" if either time is unknown.
std::string share_of(Seconds part, Seconds whole) {
  if (part <= 0 || whole <= 0) return "-";
  return part < 0.005 * whole ? "<1%" : fmt::format("{:.0f}%", 100 * part / whole);
}

// Formats a routine's speed-up, such as "3.2x": the time that all its calls are predicted to take
// on the host alone, divided by the time that they took. Gives "-" if no call ran on the device.
std::string gain_of(const Tally& tally) {
  if (tally.device_calls == 0 || tally.seconds() <= 0) return "-";
  const double gain = std::max(0.0, 1 + tally.saved_seconds / tally.seconds());
  if (gain < 0.01) return "<0.01x";
  return fmt::format("{:.{}f}x", gain, gain < 1 ? 2 : gain < 10 ? 1 : 0);
}

// Turns a report's name for the reason why calls stayed on the host into a phrase for the user. A
// name that this version does not know is returned unchanged.
std::string describe_reason(const std::string& reason) {
  const std::optional<Reason> known = reason_named(reason);
  return known ? describe(*known) : reason;
}

using Reasons = std::map<std::string, CallGroup>;

// Returns the reason that accounts for the most time on the host, or on a tie for the most calls.
// `reasons` must not be empty.
const Reasons::value_type& costliest(const Reasons& reasons) {
  return *std::ranges::max_element(reasons, {}, [](const auto& each) {
    return std::pair(each.second.host_seconds, each.second.calls);
  });
}

// Builds a routine's table row. `whole` is the wall time that the routine's share is taken of, and
// `remark` is the text of the last column.
Row routine_row(const std::string& name, const Tally& tally, Seconds whole, std::string remark) {
  return {{name, std::to_string(tally.device_calls), std::to_string(tally.host_calls),
           format_duration(tally.seconds()), share_of(tally.seconds(), whole), gain_of(tally),
           std::move(remark)},
          whole > 0 ? tally.device_seconds / whole : 0,
          whole > 0 ? tally.host_seconds / whole : 0};
}

// Returns pointers to the entries of a map of routines, sorted by descending total time.
template <class Routines>
std::vector<const typename Routines::value_type*> longest_first(const Routines& routines) {
  std::vector<const typename Routines::value_type*> order;
  order.reserve(routines.size());
  for (const auto& each : routines) order.push_back(&each);
  std::ranges::stable_sort(order, std::greater(),
                           [](auto* each) { return each->second.seconds(); });
  return order;
}

template <class Routines>
Tally total_of(const Routines& routines) {
  Tally total;
  for (const auto& [name, tally] : routines) total.add(tally);
  return total;
}

// Returns a line of advice for each of the main reasons why calls stayed on the host. The costliest
// reason is always given, and up to two more if each accounts for over a tenth of `on_host`, the
// total time of the calls on the host.
std::vector<std::string> advice_for(const Summary& summary, Seconds on_host) {
  constexpr int kMaxReasons = 3;
  Reasons reasons;
  std::map<std::string, std::vector<std::string>> routines;
  for (const auto* routine : longest_first(summary.routines)) {
    for (const auto& [reason, group] : routine->second.host_reasons) {
      if (reason == name_of(Reason::workspace_query)) continue;
      reasons[reason].add(group);
      routines[reason].push_back(routine->first);
    }
  }
  std::vector<std::string> lines;
  for (int count = 0; count < kMaxReasons && !reasons.empty(); ++count) {
    const auto [reason, group] = costliest(reasons);
    if (count > 0 && group.host_seconds <= 0.1 * on_host) break;
    reasons.erase(reason);
    std::vector<std::string>& names = routines[reason];
    if (names.size() > 4) {
      names.resize(3);
      names.emplace_back("and more");
    }
    const std::optional<Reason> known = reason_named(reason);
    lines.push_back(fmt::format("{} stayed on the host ({}): {}. {}",
                                format_duration(group.host_seconds), fmt::join(names, ", "),
                                describe_reason(reason), known ? remedy_for(*known) : ""));
  }
  return lines;
}

// Returns a line that names the routines which offblas has sped up on the host, or nothing.
std::optional<std::string> line_on_blocked_forms(const Summary& summary) {
  std::vector<std::string> names;
  for (const auto& [name, routine] : summary.routines) {
    if (routine.blocked_calls > 0) names.push_back(name);
  }
  if (names.empty()) return std::nullopt;
  return fmt::format("On the host, large calls of {} ran in offblas's faster blocked form.",
                     fmt::join(names, ", "));
}

// Returns a line on the calls whose matrix stayed on the device, and one on the time that was lost
// where it could not. Either is left out if there is nothing to say.
std::vector<std::string> lines_on_residency(const Summary& summary) {
  std::uint64_t calls = 0;
  Seconds unwatched = 0;
  for (const auto& [name, routine] : summary.routines) {
    calls += routine.resident_calls;
    unwatched += routine.unwatched_seconds;
  }
  std::vector<std::string> lines;
  if (calls > 0)
    lines.push_back(fmt::format(
        "{} of the device calls read a resident matrix, which needed no upload.", calls));
  if (unwatched > 0) {
    lines.push_back(
        fmt::format("Resident matrices would save about {}, but writes to them could not be "
                    "watched. That needs Linux 6.7 and a seccomp profile that allows userfaultfd; "
                    "OFFBLAS_LOG=calls names the obstacle.",
                    format_duration(unwatched)));
  }
  return lines;
}

}  // namespace

std::string format_duration(Seconds time) {
  if (time <= 0) return "-";
  for (const auto& [unit, length] : {std::pair{"s", 1.0}, {"ms", 1e-3}, {"us", 1e-6}}) {
    const double count = time / length;
    if (count >= 0.9995)
      return fmt::format("{:.{}f} {}", count, count < 9.995 ? 2 : count < 99.95 ? 1 : 0, unit);
  }
  return fmt::format("{:.0f} ns", std::max(1.0, time * 1e9));
}

Section measured_section(const Summary& summary) {
  const Tally total = total_of(summary.routines);
  const Seconds wall = summary.wall_seconds;
  std::string times =
      wall > 0 ? format_duration(wall) + " of wall time" : "the wall time is unknown";
  if (total.seconds() > 0) times += ", " + format_duration(total.seconds()) + " in BLAS and LAPACK";
  if (summary.processes.size() > 1)
    times += fmt::format(", summed over {} processes", summary.processes.size());
  std::string devices = summary.devices.empty()
                            ? "no device was used"
                            : fmt::format("device {}", fmt::join(summary.devices, ", "));
  if (total.saved_seconds != 0) {
    devices += fmt::format("; an estimated {} {}", format_duration(std::abs(total.saved_seconds)),
                           total.saved_seconds < 0 ? "lost" : "saved");
  }
  if (summary.faults > 0)
    devices += fmt::format("; {} device fault{}", summary.faults, summary.faults == 1 ? "" : "s");

  Section section{.lines_before = {times, devices},
                  .headings = {"routine", "device calls", "host calls", "time", "share", "gain",
                               "why on the host"},
                  .lines_after = advice_for(summary, total.host_seconds)};
  if (const auto line = line_on_blocked_forms(summary)) section.lines_after.push_back(*line);
  for (std::string& line : lines_on_residency(summary))
    section.lines_after.push_back(std::move(line));
  for (const auto* each : longest_first(summary.routines)) {
    const auto& [name, routine] = *each;
    section.rows.push_back(routine_row(
        name, routine, wall,
        routine.host_reasons.empty() ? ""
                                     : describe_reason(costliest(routine.host_reasons).first)));
  }
  return section;
}

Section estimate_section(const Summary& summary, const Estimate& estimate) {
  const Seconds measured_seconds = total_of(summary.routines).seconds();
  const Seconds estimated_seconds = total_of(estimate.routines).seconds();
  const Seconds wall = summary.wall_seconds;
  // Calls that ran in parallel add up to more than the wall time. The time that they save is then
  // scaled down in the same proportion before it is subtracted from the wall time.
  const double wall_fraction = measured_seconds > wall ? wall / measured_seconds : 1;
  const Seconds new_wall = wall - (measured_seconds - estimated_seconds) * wall_fraction;
  Section section{.lines_before = {"estimates, not measurements, for " + estimate.basis},
                  .headings = {"routine", "device calls", "host calls", "time", "share", "gain",
                               "measured here"}};
  for (const auto* each : longest_first(estimate.routines)) {
    const auto& [name, tally] = *each;
    section.rows.push_back(
        routine_row(name, tally, new_wall, format_duration(summary.routines.at(name).seconds())));
  }
  if (wall <= 0) {
    section.lines_after.emplace_back(
        "This report is of an earlier release, and lacks the sizes of its calls.");
  } else if (estimate.start_seconds == 0) {
    section.lines_after.emplace_back("No call would gain from this device.");
  } else {
    section.lines_after.push_back(fmt::format(
        "Estimated wall time: {} in place of {}, with a worker that is running. Its "
        "start takes about {}.",
        format_duration(new_wall), format_duration(wall), format_duration(estimate.start_seconds)));
  }
  if (estimate.unpriced_sizes > 0) {
    section.lines_after.push_back(fmt::format(
        "There are too many sizes to price. The {} that took least time are left on the host.",
        estimate.unpriced_sizes));
  }
  return section;
}

std::vector<std::string> process_headings() {
  return {"process", "device calls", "host calls", "on device", "on host", "faults", "where"};
}

Row row_of(const ProcessSummary& process) {
  std::string where = process.place->node;
  if (!process.place->device_indices.empty())
    where += fmt::format(", device {}", fmt::join(process.place->device_indices, " and "));
  return {
      {process.rank ? fmt::format("rank {}", *process.rank) : fmt::format("pid {}", process.pid),
       std::to_string(process.device_calls), std::to_string(process.host_calls),
       format_duration(process.device_seconds), format_duration(process.host_seconds),
       std::to_string(process.faults), where}};
}

}  // namespace offblas::cli
