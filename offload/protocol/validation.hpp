#pragma once

#include <stdexcept>

#include "offload/protocol/commands.hpp"

namespace offblas {

struct InvalidCommand : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// What a client has asked for so far, and all that its later commands may use.
struct Holdings {
  std::optional<PipelineParameters> pipeline{};  // Once it has opened the device.
  PoolBytes pools{};
  PerPrecision<std::optional<KernelParameters>> kernels{};
  PerPrecision<bool> has_lapack{};
  PerPrecision<std::optional<Int8Kernel>> int8_kernels{};  // For operands packed for `kernels`.
};

// Clients share a context, in which a kernel that strays reaches the others' memory, and one that
// faults ends all their work. Throws InvalidCommand unless the command, which may be any bytes,
// stays within the client's own buffers and takes a time that their size bounds.
void validate(const Command& command, const Holdings& holdings);

}  // namespace offblas
