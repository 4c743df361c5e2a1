#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cli/output.hpp"

namespace offblas::cli {

// The sum of the report lines of any number of processes.
class Summary {
 public:
  // Throws, having added nothing, if it is no report line.
  void add(const std::string& line);

  bool is_empty() const { return routines_.empty(); }
  Json as_json() const;

  // A few lines on what ran where.
  std::string by_routine() const;
  std::string by_process() const;

 private:
  struct Tally {
    std::uint64_t device_calls = 0, host_calls = 0;
    double device_seconds = 0, host_seconds = 0, saved_seconds = 0;

    void add(const Tally& other);
    Json as_json() const;
    std::string row(const std::string& label) const;
  };
  struct Process {
    std::string node;
    std::optional<int> rank;
    int pid;
    std::optional<std::string> device;
    std::vector<int> device_indices;
    std::uint64_t faults;
    Tally all{};
  };

  std::set<std::string> devices() const;
  std::uint64_t faults() const;

  std::map<std::string, Tally> routines_;
  std::vector<Process> processes_;  // By rank.
};

}  // namespace offblas::cli
