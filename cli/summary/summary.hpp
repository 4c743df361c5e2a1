#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cli/output.hpp"
#include "problem/precision.hpp"

namespace offblas::cli {

struct Tally {
  std::uint64_t device_calls = 0, host_calls = 0;
  Seconds device_seconds = 0, host_seconds = 0, saved_seconds = 0;

  Seconds seconds() const { return device_seconds + host_seconds; }
  void add(const Tally& other);
  Json as_json() const;
};

// Some of a routine's calls.
struct Portion {
  std::uint64_t calls = 0;
  Seconds host_seconds = 0;
  double flops = 0;

  void add(const Portion& other);
};

struct RoutineSummary : Tally {
  std::uint64_t emulated_calls = 0;
  std::map<std::string, Portion> host_reasons;

  // By the powers of two of the sizes, with the arguments of the first call.
  struct Size : Portion {
    std::string flags;
    std::vector<Index> sizes;
  };
  std::map<std::uint32_t, Size> sizes;
};

struct ProcessSummary : Tally {
  // There may be millions, and few differ in these.
  struct Place {
    std::string node;
    std::optional<std::string> device;
    std::vector<int> device_indices;

    auto operator<=>(const Place&) const = default;  // NOLINT(modernize-use-nullptr): it has none.
  };

  const Place* place = nullptr;
  std::optional<int> rank;
  int pid = 0;
  std::uint64_t faults = 0;
};

// The sum of the report lines of any number of processes.
class Summary {
 public:
  // Throws, having added nothing, if it is no report line; std::length_error if the sum is full.
  void add(std::string_view line);

  // Puts the processes in the order of their ranks, and finds the wall time. No line may follow.
  void close();

  bool is_empty() const { return routines.empty(); }
  void print_as_json(const Json& further_fields) const;

  std::map<std::string, RoutineSummary> routines;
  std::deque<ProcessSummary> processes;
  std::set<std::string> devices;
  std::uint64_t faults = 0;
  std::string trace_file;    // The last that a line names.
  Seconds wall_seconds = 0;  // In which any process ran; zero if the lines do not tell.

 private:
  std::set<ProcessSummary::Place> places_;
  std::deque<std::pair<Seconds, Seconds>> lifetimes_;
};

}  // namespace offblas::cli
