#pragma once

#include "heuristics/blocking.hpp"
#include "heuristics/cost_model.hpp"
#include "kernels/source.hpp"
#include "offload/protocol/footprint.hpp"
#include "offload/protocol/launches.hpp"
#include "offload/protocol/timeline.hpp"
#include "offload/protocol/validator.hpp"

namespace offblas {

// Where a command's kernels come from, and how a trace shows them.
struct KernelOrigin {
  ProgramId program;
  Activity activity;

  // The OpenCL files that a LAPACK program needs for this command, each after those that it uses.
  // kernels/source.cpp puts the other programs together, since their files depend on the variant.
  std::array<const char* const*, 8> files{};
};

// All that a command that launches kernels must say of itself. commands/orient.hpp is the shortest
// example.
template <class C>
concept KernelCommand = std::is_trivially_copyable_v<C> &&
    requires(const C& command, const Validator& check, Launches& launches,
             const Blocking& blocking) {
  { C::kOrigin } -> std::convertible_to<KernelOrigin>;
  // The matrix whose precision selects the program, and whose size a trace shows.
  { command.subject() } -> std::convertible_to<DeviceMatrix>;
  { command.footprint() } -> std::same_as<Footprint>;
  // The subject and the program have been validated already.
  command.validate(check);
  command.launch(launches);
  // What the command adds to the price of a LAPACK routine.
  { command.cost(blocking) } -> std::same_as<StreamCost>;
};

}  // namespace offblas
