#pragma once

#include "heuristics/blocking.hpp"
#include "heuristics/cost_model.hpp"
#include "kernels/source.hpp"
#include "offload/protocol/footprint.hpp"
#include "offload/protocol/launches.hpp"
#include "offload/protocol/timeline.hpp"
#include "offload/protocol/validator.hpp"

namespace offblas {

// Says which OpenCL program contains a command's kernels, and under which activity a trace shows
// the command.
struct KernelOrigin {
  ProgramId program;
  Activity activity;

  // For a command of a LAPACK program: the OpenCL source files that the command needs, each listed
  // after the files that it depends on. Empty for the other programs, which kernels/source.cpp
  // assembles because their files depend on the kernel variant.
  std::array<const char* const*, 8> files{};
};

// The members that every command that launches kernels must have. commands/orient.hpp is the
// shortest example.
template <class C>
concept KernelCommand = std::is_trivially_copyable_v<C> &&
    requires(const C& command, const Validator& check, Launches& launches,
             const Blocking& blocking) {
  { C::kOrigin } -> std::convertible_to<KernelOrigin>;

  // The command's main matrix. Its precision selects the program, and a trace shows its size.
  { command.subject() } -> std::convertible_to<DeviceMatrix>;

  // The device memory that the command reads and writes.
  { command.footprint() } -> std::same_as<Footprint>;

  // Throws InvalidCommand if the command is unsafe to run. The caller has already checked the
  // subject matrix, and that the command's program is built.
  command.validate(check);

  // Appends the command's kernel launches, with their arguments, to `launches`.
  command.launch(launches);

  // What the command adds to the predicted device time of a LAPACK routine.
  { command.cost(blocking) } -> std::same_as<StreamCost>;
};

}  // namespace offblas
