#include "system/ranks.hpp"

#include <array>
#include <charconv>
#include <cstring>

#include "system/text.hpp"

namespace offblas {
namespace {

// A rank or rank count in the environment that exceeds this bound is ignored as invalid.
constexpr int kMaxRanks = 1 << 28;

// The integer with which `text` begins, or nullopt if `text` is null or has none in range.
std::optional<int> leading_number(const char* text) {
  int number = -1;
  if (text != nullptr) std::from_chars(text, text + std::strlen(text), number);
  return number >= 0 && number <= kMaxRanks ? std::optional(number) : std::nullopt;
}

// The number of tasks on the node with index `node`, from Slurm's SLURM_STEP_TASKS_PER_NODE. That
// list reads "4(x2),3" for two nodes with four tasks each, followed by one node with three.
std::optional<int> tasks_on_node(const char* list, std::optional<int> node) {
  if (list == nullptr || !node) return std::nullopt;
  for (const std::string& entry : split(list, ',')) {
    const std::size_t repeat = entry.find("(x");
    *node -= repeat == std::string::npos ? 1 : leading_number(&entry[repeat + 2]).value_or(1);
    if (*node < 0) return leading_number(entry.c_str());
  }
  return std::nullopt;
}

}  // namespace

Ranks find_ranks(const VariableLookup& lookup) {
  const auto number = [&](const char* name) { return leading_number(lookup(name)); };
  // Try the variables of Open MPI, Cray PALS, MPICH and Slurm in turn. Slurm comes last, because
  // under mpirun its variables describe the launcher's daemon and not this process.
  for (const auto& [local, on_node, global] :
       {std::array{number("OMPI_COMM_WORLD_LOCAL_RANK"), number("OMPI_COMM_WORLD_LOCAL_SIZE"),
                   number("OMPI_COMM_WORLD_RANK")},
        std::array{number("PALS_LOCAL_RANKID"), number("PALS_LOCAL_SIZE"), number("PALS_RANKID")},
        std::array{number("MPI_LOCALRANKID"), number("MPI_LOCALNRANKS"), number("PMI_RANK")},
        std::array{number("SLURM_LOCALID"),
                   tasks_on_node(lookup("SLURM_STEP_TASKS_PER_NODE"), number("SLURM_NODEID")),
                   number("SLURM_PROCID")}}) {
    if (local && on_node && *local < *on_node) return {*local, *on_node, global};
  }
  return {};
}

}  // namespace offblas
