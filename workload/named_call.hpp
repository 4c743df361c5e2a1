#pragma once

#include <memory>
#include <string>
#include <vector>

#include "offload/device_blas/routine.hpp"
#include "problem/arguments.hpp"

namespace offblas {

// A BLAS or LAPACK call that is described only by the routine's name, its flags and its sizes, as
// in a report or on the command line of `offblas explain`. It has no matrices.
struct NamedCall {
  std::string routine;
  // The routine's character arguments in their order, such as "LN". Missing ones get a usual value.
  std::string flags{};
  // The routine's size arguments in their order. A single value is used for all of them.
  std::vector<Index> sizes{};

  // Returns the reason if the routine always runs on the host, and nothing if it can be offloaded.
  // Throws if offblas knows no routine of that name.
  std::optional<Reason> never_offloaded() const;

  // Builds a Task for the call, which can be planned and have its time predicted, but cannot be
  // run, since its matrices are placeholders. Throws with the cause if the arguments are invalid.
  std::unique_ptr<Task> task() const;
};

// Builds the Routine of a call from the addresses of its Fortran arguments, with the same decoder
// that a program's call goes through. Throws if the decoder refuses an argument.
std::unique_ptr<Routine> decode_call(const std::string& routine, std::span<const In> arguments,
                                     bool wide_integers);

}  // namespace offblas
