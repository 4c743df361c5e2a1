#pragma once

#include <functional>
#include <optional>

namespace offblas {

using VariableLookup = std::function<const char*(const char*)>;

// This process's place in an MPI job. Without one, it has the node to itself.
struct Ranks {
  int local = 0;  // Among the ranks of this node.
  int on_node = 1;
  std::optional<int> global{};

  // How many ranks take the same of `count` things as this one, when all take them in turn.
  int sharing(int count) const { return (on_node - local % count + count - 1) / count; }
};

// As Open MPI, Cray's PALS, MPICH or Slurm's srun announce it.
Ranks find_ranks(const VariableLookup& lookup);

}  // namespace offblas
