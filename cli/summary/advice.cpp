#include "cli/summary/advice.hpp"

#include <fmt/ranges.h>

#include "cli/names/glossary.hpp"
#include "cli/summary/slow_blas.hpp"
#include "cli/summary/view.hpp"
#include "heuristics/reason.hpp"

namespace offblas::cli {
namespace {

// Turns a report's name for the reason why calls stayed on the host into a phrase for the user. A
// name that this version does not know is returned unchanged.
std::string describe_reason(const std::string& reason) {
  const std::optional<Reason> known = reason_named(reason);
  return known ? describe(*known) : reason;
}

// What to do about small calls depends on who chose their sizes.
std::string remedy_for_small_calls(const std::string& name, const RoutineSummary& routine,
                                   const Summary& summary) {
  const auto packages = summary.packages_of(routine);
  if (packages.empty()) return way_to_enlarge(name);
  const Package& package = packages.front().package;
  switch (package.role) {
    case Package::Role::front_end: return way_to_enlarge(name);
    case Package::Role::sparse_solver:
      return fmt::format(
          "They are the dense blocks inside {}, a sparse solver, and only large blocks can gain.",
          package.name);
    case Package::Role::library: break;
  }
  return fmt::format("They are made inside {}, so only a larger problem could gain.", package.name);
}

// The `offblas explain` command for a routine's costliest size.
std::string explain_command(const std::string& name, const RoutineSummary& routine) {
  if (routine.size_bins.empty()) return "offblas explain " + name;
  return fmt::format("offblas explain {} {}", name,
                     fmt::join(longest_groups(routine.size_bins).front()->second.sizes, " "));
}

// What the user can do about the calls of one routine that stayed on the host for `reason`.
std::string remedy(Reason reason, const std::string& name, const Summary& summary,
                   Occasion occasion) {
  const RoutineSummary& routine = summary.routines.at(name);
  const bool is_single = name.starts_with('s') || name.starts_with('c');
  switch (reason) {
    case Reason::no_device_path: return alternative_to(name);
    case Reason::too_small: return remedy_for_small_calls(name, routine, summary);
    case Reason::no_device:
      return std::string(remedy_for(reason)) +
             " To estimate a GPU's gain without one, add `--as h100`, or another card's name.";
    case Reason::host_faster:
      return fmt::format("`{}` shows from what size the device wins.",
                         explain_command(name, routine));
    case Reason::start_not_repaid:
    case Reason::same_order:
      return remedy_for(occasion.is_end_of_run ? Reason::device_starting : reason);
    case Reason::unsupported_precision:
      return remedy_for(is_single ? Reason::device_fault : reason);
    case Reason::matrix_too_large:
      return remedy_for(is_single ? Reason::too_little_memory : reason);
    default: return remedy_for(reason);
  }
}

// Whether a reason would keep calls on the host beside any GPU.
bool holds_for_any_device(Reason reason) {
  return reason == Reason::no_device_path || reason == Reason::too_small ||
         reason == Reason::vector_routine;
}

// Returns a line for each of the few reasons that kept much time on the host: a tenth of the time
// of all calls, and also a second or a twentieth of the run.
std::vector<std::string> lines_on_reasons(const Summary& summary, Occasion occasion) {
  constexpr std::size_t kMostReasons = 3, kMostNames = 4;
  const Seconds least =
      std::max(0.1 * summary.total().seconds(), std::min(1.0, 0.05 * summary.wall_seconds));
  CallGroups reasons;
  std::map<std::string, CallGroups> routines_by_reason;
  for (const auto& [name, routine] : summary.routines) {
    for (const auto& [reason, group] : routine.host_reasons) {
      reasons[reason].add(group);
      routines_by_reason[reason][name] = group;
    }
  }
  std::vector<std::string> lines;
  for (const auto* each : longest_groups(reasons)) {
    const auto& [reason, group] = *each;
    if (group.host_seconds <= least || lines.size() == kMostReasons) break;
    const std::optional<Reason> known = reason_named(reason);
    if (occasion.has_estimate && !(known && holds_for_any_device(*known))) continue;
    std::vector<std::string> names;
    for (const auto* routine : longest_groups(routines_by_reason[reason])) {
      if (names.empty() || routine->second.host_seconds >= 0.01 * group.host_seconds)
        names.push_back(routine->first);
    }
    if (names.size() > kMostNames) {
      names.resize(kMostNames);
      names.back() = "and more";
    }
    lines.push_back(fmt::format("{} stayed on the host ({}): {}. {}",
                                format_duration(group.host_seconds), fmt::join(names, ", "),
                                describe_reason(reason),
                                known ? remedy(*known, names.front(), summary, occasion) : ""));
  }
  return lines;
}

// The time of the calls that no GPU can speed up, because copying their operands takes too long.
Seconds hopeless_seconds(const Summary& summary) {
  Seconds time = 0;
  for (const auto& [name, routine] : summary.routines) {
    for (const auto& [reason, group] : routine.host_reasons) {
      if (reason == name_of(Reason::too_small) || reason == name_of(Reason::vector_routine))
        time += group.host_seconds;
    }
  }
  return time;
}

// Amdahl's law: even if every call that suits a GPU took no time, the rest of the run would remain.
std::optional<std::string> line_on_bound(const Summary& summary) {
  const Seconds wall = summary.wall_seconds;
  if (wall <= 0) return std::nullopt;
  const std::optional<Seconds> outside = summary.outside_seconds();
  if (!outside)
    return "The calls add up to more than the wall time, as when they run side by side, so the "
           "time outside BLAS and LAPACK is unknown.";
  std::string remaining =
      fmt::format("{}{} of the run is outside BLAS and LAPACK",
                  summary.processes.size() > 1 ? "About " : "", format_share(*outside, wall));
  const Seconds hopeless = hopeless_seconds(summary) * summary.wall_share_of_calls();
  if (hopeless >= 0.01 * wall)
    remaining += fmt::format(", and {} is in small calls or vector operations",
                             format_share(hopeless, wall));
  const double bound = wall / (*outside + hopeless);
  if (bound > 100) return "Nearly all of the run is in BLAS and LAPACK.";
  return fmt::format("{}, so {}.", remaining,
                     bound < 1.05 ? "no GPU would make it noticeably faster"
                                  : fmt::format("no GPU could make it more than {} as fast",
                                                format_factor(bound)));
}

// Returns a line that names the routines which offblas has sped up on the host, or nothing.
std::optional<std::string> line_on_blocked_forms(const Summary& summary) {
  std::vector<std::string> names;
  for (const auto& [name, routine] : summary.routines) {
    if (routine.blocked_calls > 0) names.push_back(name);
  }
  if (names.empty()) return std::nullopt;
  return fmt::format(
      "On the host, large calls of {} ran in offblas's faster blocked form. That gain needs no "
      "GPU, and is already in the times above.",
      fmt::join(names, ", "));
}

// R's search for NaN is not in any call, so nothing else in the summary would point to it.
std::optional<std::string> line_on_products_in_r(const Summary& summary) {
  const auto gemv = summary.routines.find("dgemv");
  if (gemv == summary.routines.end() || gemv->second.seconds() < 0.05 * summary.wall_seconds)
    return std::nullopt;
  const std::vector<PackageTime> packages = summary.packages_of(gemv->second);
  if (packages.empty() || packages.front().package.name != "R") return std::nullopt;
  return "Before each `%*%`, R searches the matrix for NaN, which takes longer than the product "
         "with "
         "a vector. Unless you have done so, turn that off with `options(matprod = \"blas\")`.";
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

std::string main_reason(const RoutineSummary& routine, const Summary& summary) {
  if (routine.host_reasons.empty()) return "";
  const auto& [reason, group] = *longest_groups(routine.host_reasons).front();
  const Seconds least = std::max(0.1 * routine.seconds(), 0.01 * summary.total().seconds());
  return group.host_seconds >= least ? describe_reason(reason) : "";
}

std::vector<std::string> advice_for(const Summary& summary, Occasion occasion) {
  std::vector<std::string> lines = lines_on_reasons(summary, occasion);
  if (const auto line = line_on_bound(summary)) lines.insert(lines.begin(), *line);
  if (const auto line = line_on_blocked_forms(summary)) lines.push_back(*line);
  if (const auto line = line_on_products_in_r(summary)) lines.push_back(*line);
  std::ranges::move(lines_on_residency(summary), std::back_inserter(lines));
  if (const auto line = slow_blas_notice(summary)) lines.push_back(*line);
  return lines;
}

}  // namespace offblas::cli
