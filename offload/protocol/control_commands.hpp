#pragma once

#include "offload/protocol/footprint.hpp"
#include "offload/protocol/validator.hpp"

namespace offblas::command {

// The commands that launch no kernel.

// Opens the device. This is a client's first command, and never a later one.
struct Open {
  std::size_t device;
  PipelineParameters pipeline;

  void validate(const Validator& check) const {
    check.flag(pipeline.is_direct);
    require_valid(is_within(pipeline.ring_bytes, 1, kLargestRingBytes) &&
                      pipeline.ring_bytes % (1 << 20) == 0 &&
                      is_within(pipeline.transfer_bytes, 1 << 10, pipeline.ring_bytes) &&
                      is_within(pipeline.compute_queues, 1, 16) &&
                      is_within(pipeline.spin_microseconds, 0, 100'000) &&
                      is_within(pipeline.idle_seconds, 1, 86'400),
                  "a parameter of the pipeline is out of range");
  }
};

// Builds and qualifies a program, once all earlier commands have finished. Channel::refusal has the
// outcome.
struct Prepare {
  Precision precision;
  KernelParameters kernel;  // The variant of the multiply, which the other programs must suit.
  ProgramId program = ProgramId::multiply;
  Int8Kernel int8{};             // Only for the program `emulation`.
  bool ignores_verdict = false;  // Tries again even if the program failed in an earlier process.

  bool operator==(const Prepare&) const = default;

  void validate(const Validator& check) const {
    check.precision(precision);
    check.flag(ignores_verdict);
    require_valid(index_of(program) < kPrograms.size(), "there is no such program");
    require_valid(kernel.form <= KernelForm::pack_only &&
                      (kernel.form == KernelForm::matrix_unit || kernel.cells == 1) &&
                      !broken_rule(kernel, precision),
                  "there is no such kernel");
    require_valid(!is_for_lapack(program) || kernel.computes(), "LAPACK needs fp64");
    require_valid(program == ProgramId::emulation
                      ? is_double(precision) && !broken_rule(int8) &&
                            kernel == check.holdings.kernels[index_of(precision)]
                      : int8 == Int8Kernel{},
                  "there is no such emulation of the kernel that is prepared");
  }
};

using offblas::describe;
inline std::string describe(const Prepare& variant) {
  if (is_for_lapack(variant.program))
    return std::string("the program for ") + kPrograms[index_of(variant.program)].description;
  const bool is_emulation = variant.program == ProgramId::emulation;
  return "the kernel " + (is_emulation ? describe(variant.int8) : describe(variant.kernel));
}

// Makes the pools at least this large, once all earlier commands have finished. The pools may lose
// their content.
struct Reserve {
  PoolBytes bytes;
  Index
      total_limit;  // Pools that are larger than asked for shrink if they would pass this together.

  void validate(const Validator& check) const {
    for (std::size_t pool = 0; pool < kPoolCount; ++pool) {
      const Index most =
          check.is_mapped(static_cast<Pool>(pool)) ? kMaxSharedBytes : Validator::kMaxOffset;
      require_valid(is_within(bytes[pool], 0, most), "a pool's size is out of range");
    }
  }
};

// Says whether the device is to time the later commands for the Timeline. It waits for all earlier
// commands.
struct Trace {
  bool is_on;

  void validate(const Validator& check) const { check.flag(is_on); }
};

// Says whether the later kernels are on a routine's critical path. Nothing waits for this command.
struct Priority {
  bool is_high;

  void validate(const Validator& check) const { check.flag(is_high); }
};

// Moves the next bytes of the upload stream into device memory.
struct Upload {
  Region to;

  Footprint footprint() const { return {.written = {to}}; }
  void validate(const Validator& check) const { check.transfer(to); }
};

// Appends device memory to the download stream.
struct Download {
  Region from;

  Footprint footprint() const { return {.read = {from}}; }
  void validate(const Validator& check) const { check.transfer(from); }
};

}  // namespace offblas::command
