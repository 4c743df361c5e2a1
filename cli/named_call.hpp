#pragma once

#include <memory>
#include <string>
#include <vector>

#include "heuristics/crossover.hpp"

namespace offblas::cli {

// A call of any routine that a report can list, known by its leading arguments alone.
struct NamedCall {
  std::string routine;
  std::string flags{};         // Those that are missing get a usual value.
  std::vector<Index> sizes{};  // One alone stands for all.

  // Why the routine never leaves the host, if so. Throws if there is no such routine.
  std::optional<Reason> never_offloaded() const;

  // It can be planned, but not run. Throws with the cause if the arguments are invalid.
  std::unique_ptr<Task> task() const;
};

}  // namespace offblas::cli
