#include "cli/summary/view.hpp"

#include <fmt/ranges.h>

#include "cli/names/glossary.hpp"
#include "heuristics/reason.hpp"

namespace offblas::cli {
namespace {

// Formats a routine's speed-up, such as "3.2x": the time that all its calls are predicted to take
// on the host alone, divided by the time that they took. Gives "-" if no call ran on the device.
std::string gain_of(const Tally& tally) {
  if (tally.device_calls == 0 || tally.seconds() <= 0) return "-";
  return format_factor(1 + tally.saved_seconds / tally.seconds());
}

// Names the packages that called a routine: the main one, and others with a tenth of its time.
std::string called_by(const RoutineSummary& routine, const Summary& summary) {
  constexpr std::size_t kMostNames = 2;
  const std::vector<PackageTime> packages = summary.packages_of(routine);
  std::vector<std::string> names;
  for (const auto& [package, seconds] : packages) {
    if (names.size() < kMostNames && seconds >= 0.1 * packages.front().seconds)
      names.push_back(package.name);
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

// Whether a routine is left out of the tables. Nearly every program makes a few calls of vector
// routines, which would crowd out the rest unless they take a hundredth of the time.
bool is_clutter(const RoutineSummary& routine, const Summary& summary) {
  return routine.host_reasons.contains(name_of(Reason::vector_routine)) &&
         routine.seconds() < 0.01 * summary.total().seconds();
}

// Builds a table with a row for each routine in `tallies`, longest first, and one for the rest of
// the time `wall`. `remark_on` gives the text of the last column from what was measured of a
// routine.
template <class Tallies, class Remark>
Section routine_table(const Summary& summary, const Tallies& tallies, Seconds wall,
                      const char* last_heading, Remark remark_on) {
  Section section{.headings = {"routine", "called by", "device calls", "host calls", "time",
                               "share", "gain", last_heading},
                  .name_columns = 2};
  const auto share = [&](Seconds time) { return wall > 0 ? time / wall : 0; };
  for (const auto* each : longest_first(tallies, &Tally::seconds)) {
    const auto& [name, tally] = *each;
    const RoutineSummary& measured = summary.routines.at(name);
    if (is_clutter(measured, summary)) continue;
    section.rows.push_back(
        {.cells = {with_plain_name(name), called_by(measured, summary),
                   std::to_string(tally.device_calls), std::to_string(tally.host_calls),
                   format_duration(tally.seconds()), format_share(tally.seconds(), wall),
                   gain_of(tally), remark_on(measured)},
         .device_share = share(tally.device_seconds),
         .host_share = share(tally.host_seconds)});
  }
  if (const std::optional<Seconds> outside = summary.outside_seconds()) {
    section.rows.push_back(
        {.cells = {"outside BLAS and LAPACK", "", "", "", format_duration(*outside),
                   format_share(*outside, wall), "", ""},
         .outside_share = share(*outside)});
  }
  return section;
}

// The answer to "will my program gain?", with what it depends on.
std::string line_on_gain(const Summary& summary, Seconds new_wall, Seconds start) {
  const Seconds wall = summary.wall_seconds;
  std::string line =
      fmt::format("Estimated wall time: {} in place of {}, which is {} as fast.",
                  format_duration(new_wall), format_duration(wall), format_factor(wall / new_wall));
  if (!summary.outside_seconds())
    line += " That is the best case, in which the program does nothing but these calls.";
  if (start >= wall - new_wall) {
    line += fmt::format(
        " But the device takes about {} to start, so a run this short may gain only "
        "if the device is still running from an earlier one.",
        format_duration(start));
  } else if (start > 0.05 * new_wall) {
    line +=
        fmt::format(" If the calls begin before the device has started, expect as little as {}.",
                    format_factor(wall / (new_wall + start)));
  }
  return line;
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

std::string format_share(Seconds part, Seconds whole) {
  if (part <= 0 || whole <= 0) return "-";
  return part < 0.005 * whole ? "<1%" : fmt::format("{:.0f}%", 100 * part / whole);
}

std::string format_factor(double factor) {
  if (factor < 0.01) return "<0.01x";
  return fmt::format("{:.{}f}x", factor, factor < 1 ? 2 : factor < 10 ? 1 : 0);
}

Section measured_section(const Summary& summary, Occasion occasion) {
  const Tally& total = summary.total();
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
    devices += "; " + counted(static_cast<std::int64_t>(summary.faults), "device fault");

  Section section =
      routine_table(summary, summary.routines, wall, "why on the host",
                    [&](const RoutineSummary& routine) { return main_reason(routine, summary); });
  section.lines_before = {times, devices};
  section.lines_after = advice_for(summary, occasion);
  return section;
}

Section sizes_section(const Summary& summary) {
  constexpr std::size_t kMostRows = 20;
  std::multimap<Seconds, Row, std::greater<>> rows;
  for (const auto& [name, routine] : summary.routines) {
    for (const auto& [key, bin] : routine.size_bins) {
      if (rows.size() == kMostRows && bin.host_seconds <= rows.rbegin()->first) continue;
      rows.insert({bin.host_seconds,
                   {{with_plain_name(name), describe_sizes(name, bin.sizes),
                     std::to_string(bin.calls), format_duration(bin.host_seconds), ""}}});
      if (rows.size() > kMostRows) rows.erase(std::prev(rows.end()));
    }
  }
  Section section{
      .lines_before =
          {"A row stands for the calls within a factor of two of its sizes, and small calls are "
           "left out. For calls that ran on the device, the time on the host is a prediction."},
      .headings = {"routine", "matrices", "calls", "time on the host", ""},
      .name_columns = 2};
  for (const auto& [seconds, row] : rows) section.rows.push_back(row);
  return section;
}

Section estimate_section(const Summary& summary, const Estimate& estimate) {
  const Seconds wall = summary.wall_seconds, new_wall = estimate.wall_seconds;
  Section section = routine_table(
      summary, estimate.routines, new_wall, "measured here",
      [](const RoutineSummary& routine) { return format_duration(routine.seconds()); });
  section.lines_before = {"estimates, not measurements, for " + estimate.basis};
  if (wall <= 0) {
    section.lines_after.emplace_back(
        "This report is of an earlier release, and lacks the sizes of its calls.");
  } else if (estimate.start_seconds > 0) {
    section.lines_after.push_back(line_on_gain(summary, new_wall, estimate.start_seconds));
  } else if (estimate.too_large_seconds == 0) {
    section.lines_after.emplace_back("No call would gain from this device.");
  }
  if (estimate.too_large_seconds > 0) {
    section.lines_after.push_back(
        fmt::format("{} of calls are left on the host, because their matrices do not fit in this "
                    "card's memory. Try a card with more.",
                    format_duration(estimate.too_large_seconds)));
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
