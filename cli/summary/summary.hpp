#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cli/names/packages.hpp"
#include "cli/output.hpp"
#include "problem/precision.hpp"

namespace offblas::cli {

// Counts and total times of BLAS and LAPACK calls, split by whether they ran on the device or the
// host. `saved_seconds` is the host's predicted time for the device's calls minus their real time,
// and is negative if offloading lost time.
struct Tally {
  std::uint64_t device_calls = 0, host_calls = 0;
  Seconds device_seconds = 0, host_seconds = 0, saved_seconds = 0;

  Seconds seconds() const { return device_seconds + host_seconds; }
  void add(const Tally& other);
  Json as_json() const;
};

// The totals of a subset of one routine's calls: those that stayed on the host for one
// reason, or those of similar sizes.
struct CallGroup {
  std::uint64_t calls = 0;
  Seconds host_seconds = 0;
  double flops = 0;
  // The calls that passed a matrix unchanged for at least the third time, and how many such
  // matrices there were.
  std::uint64_t repeated_calls = 0, repeated_matrices = 0;

  void add(const CallGroup& other);
};

using CallGroups = std::map<std::string, CallGroup>;

// Returns pointers to the entries of a map, in descending order of `seconds_of` their values.
template <class Map, class SecondsOf>
std::vector<const typename Map::value_type*> longest_first(const Map& map, SecondsOf seconds_of) {
  std::vector<const typename Map::value_type*> order;
  order.reserve(map.size());
  for (const auto& each : map) order.push_back(&each);
  std::ranges::stable_sort(order, std::greater(),
                           [&](auto* each) { return std::invoke(seconds_of, each->second); });
  return order;
}
// The same for a map of CallGroups, by their time on the host.
template <class Map>
std::vector<const typename Map::value_type*> longest_groups(const Map& groups) {
  return longest_first(groups, &CallGroup::host_seconds);
}

// A routine's calls whose sizes lie between the same powers of two. `flags` and `sizes` are the
// arguments of the first such call, which represents the others in estimates.
struct SizeBin : CallGroup {
  std::string flags;
  std::vector<Index> sizes;
};

// The totals of one routine, such as dgemm, over all processes.
struct RoutineSummary : Tally {
  // How many device calls emulated double precision on the int8 units.
  std::uint64_t emulated_calls = 0;
  // How many host calls ran in offblas's blocked form, in place of the library's own routine.
  std::uint64_t blocked_calls = 0;
  // How many device calls read a matrix that had stayed on the device.
  std::uint64_t resident_calls = 0;
  // The time that resident matrices would have saved, had it been possible to watch them.
  Seconds unwatched_seconds = 0;
  // The calls that stayed on the host, grouped by the name of the reason why.
  CallGroups host_reasons;
  // The time of all calls, by the path of the shared object that made them.
  std::map<std::string, Seconds> callers;
  // The calls grouped by size and by flags. The key's number packs the bit width of each size
  // argument into one byte.
  std::map<std::pair<std::uint32_t, std::string>, SizeBin> size_bins;
  // The most wall time that any one process spent in this routine.
  Seconds longest_in_one_process = 0;
};

// The large products and factorisations that one BLAS library computed on the host.
struct HostLibrary {
  // The call with the highest rate per thread, which shows what the library can do.
  struct BestCall {
    std::string routine, node;
    std::vector<Index> sizes;
    int threads = 1;
    double flops_rate = 0;

    Precision precision() const { return precision_of(routine[0]).value_or(Precision::f64); }
  };

  Seconds seconds = 0;
  bool has_wide_integers = false;
  BestCall best{};

  void add(const HostLibrary& other);
};

// A package, and the time of its calls of one routine.
struct PackageTime {
  Package package;
  Seconds seconds = 0;
};

// The totals of one process over all routines, from one line of a report.
struct ProcessSummary : Tally {
  // The machine and the devices that a process used. A report may hold millions of processes but
  // few distinct places, so the Summary stores each place once and the processes point to it.
  struct Place {
    std::string node;
    std::optional<std::string> device;
    std::vector<int> device_indices;

    auto operator<=>(const Place&) const = default;  // NOLINT(modernize-use-nullptr): it has none.
  };

  const Place* place = nullptr;
  // The process's MPI rank, if it was part of an MPI job.
  std::optional<int> rank;
  int pid = 0;
  std::uint64_t faults = 0;
};

// Adds up the reports of any number of processes. Each process reports its BLAS and LAPACK calls as
// one line of JSON, in the file that OFFBLAS_REPORT names.
class Summary {
 public:
  // Adds one process's report line. If the line is malformed, throws without having added anything.
  // Throws std::length_error once the summary exceeds its limits on processes, places or routines.
  void add(std::string_view line);

  // Sorts the processes by MPI rank, and computes `wall_seconds`. Call it once, after the last
  // add().
  void finish();

  bool is_empty() const { return routines.empty(); }
  // The totals of all routines.
  const Tally& total() const { return total_; }
  // The wall time that is not in any call. Nothing if the wall time is unknown, or if small calls
  // on several threads of one process, whose overlap is not recorded, add up to more than it.
  std::optional<Seconds> outside_seconds() const;
  // By how much the wall time grows with each second in calls. It is below 1 if calls ran side by
  // side.
  double wall_share_of_calls() const {
    return total_.seconds() > 0 ? busy_seconds / total_.seconds() : 1;
  }
  // The number of machines that the processes ran on.
  std::size_t node_count() const;
  // The packages that called a routine, in descending order of time.
  std::vector<PackageTime> packages_of(const RoutineSummary& routine) const;
  // Prints the summary to standard output as one JSON object, with `further_fields` merged into it.
  void print_as_json(const Json& further_fields) const;

  std::map<std::string, RoutineSummary> routines;
  std::deque<ProcessSummary> processes;
  std::set<std::string> devices;
  // The host's BLAS libraries, by path.
  std::map<std::string, HostLibrary> host_libraries;
  // The name of the program whose process spent the most time in calls, such as "python3 fit.py".
  std::string program;
  std::uint64_t faults = 0;
  // The path of the OFFBLAS_TRACE file, from the last report line that names one.
  std::string trace_file;
  // The elapsed time during which at least one process was running. Zero if the reports do not say.
  Seconds wall_seconds = 0;
  // The part of the wall time that is in calls. Processes that run side by side make their calls
  // at the same time, so only the busiest of them counts at each moment.
  Seconds busy_seconds = 0;

 private:
  Tally total_;
  bool has_overlapping_calls_ = false;  // Some process's calls add up to more than its lifetime.
  // The time in calls of the process that `program` names.
  Seconds program_seconds_ = 0;
  std::set<ProcessSummary::Place> places_;
  // When each process ran, from which finish() computes the wall time.
  struct Lifetime {
    Seconds started, length;
    double busy_share;  // The share of the lifetime that was in calls, at most 1.
  };
  std::deque<Lifetime> lifetimes_;
};

}  // namespace offblas::cli
