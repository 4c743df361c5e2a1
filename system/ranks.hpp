#pragma once

#include <functional>
#include <optional>

namespace offblas {

// Returns the value of an environment variable, or null if it is unset, as getenv does.
using VariableLookup = std::function<const char*(const char*)>;

// The place of this process in an MPI job. The defaults describe a process outside any job, which
// has the node to itself.
struct Ranks {
  int local = 0;                // This process's index among the ranks on its node, from 0.
  int on_node = 1;              // The number of ranks on this node.
  std::optional<int> global{};  // This process's rank in the whole job, if the launcher tells it.

  // How many ranks of this node, this one included, use the same device when `count` devices are
  // dealt out round-robin by local rank.
  int sharing(int count) const { return (on_node - local % count + count - 1) / count; }
};

// Reads the ranks from the environment variables that Open MPI, Cray's PALS, MPICH or Slurm's srun
// set.
Ranks find_ranks(const VariableLookup& lookup);

}  // namespace offblas
