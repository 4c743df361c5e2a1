#pragma once

#include "offload/protocol/footprint.hpp"
#include "offload/protocol/validator.hpp"

namespace offblas::command {

// This file has the commands that launch no kernel: those that set up a client's session with the
// worker process, and those that transfer data.

// Makes the worker open a device, with these transfer and queue settings. Open must be a client's
// first command, and may not be sent again.
struct Open {
  std::size_t device;  // An index into Channel::devices.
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

// Builds an OpenCL program and tests it on problems with known answers, after all earlier commands
// have finished. The worker leaves Channel::refusal empty on success, and writes the error message
// there on failure.
struct Prepare {
  Precision precision;

  // The variant (tile sizes and form) of the multiply kernel. The other programs are also compiled
  // for a particular variant.
  KernelParameters kernel;
  ProgramId program = ProgramId::multiply;

  // The variant of the int8 kernel, if `program` is the fp64 emulation. Otherwise left empty.
  Int8Kernel int8{};

  // Whether to build and test the program even if the disk cache records that it gave wrong answers
  // in an earlier run.
  bool ignores_verdict = false;

  bool operator==(const Prepare&) const = default;

  void validate(const Validator& check) const {
    check.precision(precision);
    check.flag(ignores_verdict);
    require_valid(index_of(program) < kPrograms.size(), "there is no such program");
    require_valid(kernel.form <= KernelForm::pack_only &&
                      (kernel.form == KernelForm::matrix_unit || kernel.cells == 1) &&
                      !broken_rule(kernel, precision),
                  "there is no such kernel");
    require_valid(!is_made_of_commands(program) || kernel.computes(), "LAPACK needs fp64");
    require_valid(program == ProgramId::emulation
                      ? is_double(precision) && !broken_rule(int8) &&
                            kernel == check.holdings.kernels[index_of(precision)]
                      : int8 == Int8Kernel{},
                  "there is no such emulation of the kernel that is prepared");
  }
};

using offblas::describe;

// Names the kernel or program that a Prepare command builds, for use in a message.
inline std::string describe(const Prepare& variant) {
  if (is_made_of_commands(variant.program))
    return std::string("the program for ") + kPrograms[index_of(variant.program)].description;
  const bool is_emulation = variant.program == ProgramId::emulation;
  return "the kernel " + (is_emulation ? describe(variant.int8) : describe(variant.kernel));
}

// Makes each of the client's pools (its device buffers) at least as large as `bytes` says, after
// all earlier commands have finished. The pools may lose their contents.
struct Reserve {
  PoolBytes bytes;

  // A limit in bytes on all the pools and resident matrices together. A pool that is already larger
  // than requested keeps its size, unless the total would then exceed this limit.
  Index total_limit;
  // Set if the commands that follow read resident matrices. Otherwise the worker evicts all of the
  // client's resident matrices if the pools need their memory.
  bool keeps_resident = false;

  void validate(const Validator& check) const {
    check.flag(keeps_resident);
    for (std::size_t pool = 0; pool < kPoolCount; ++pool) {
      const bool is_mapped = check.holdings.is_mapped(static_cast<Pool>(pool));
      const Index most = is_mapped ? kMaxSharedBytes : Validator::kMaxOffset;
      require_valid(is_within(bytes[pool], 0, most), "a pool's size is out of range");
    }
  }
};

// Frees the buffer of a resident matrix and, unless `bytes` is zero, makes a new one in its slot,
// after all earlier commands have finished. If the worker's budget has no room, the slot stays
// empty. Channel::resident_bytes shows the outcome.
struct Keep {
  static Keep nothing_in(std::size_t slot) { return {.slot = slot, .bytes = 0}; }

  std::size_t slot;
  Index bytes;

  void validate(const Validator& /*check*/) const {
    require_valid(slot < kResidentSlots && is_within(bytes, 0, Validator::kMaxOffset),
                  "a resident matrix is out of range");
  }
};

// Turns on or off the timing of later commands, which the worker records in the Timeline. The
// change takes effect after all earlier commands have finished.
struct Trace {
  bool is_on;

  void validate(const Validator& check) const { check.flag(is_on); }
};

// Marks the kernel commands that follow as being on a routine's critical path, or no longer so. The
// worker runs such kernels on a separate queue. Priority itself waits for nothing.
struct Priority {
  bool is_high;

  void validate(const Validator& check) const { check.flag(is_high); }
};

// Moves the next `to.bytes` bytes of the client's host-to-device byte stream into device memory.
struct Upload {
  Region to;

  Footprint footprint() const { return {.written = {to}}; }
  void validate(const Validator& check) const { check.transfer(to); }
};

// Appends a region of device memory to the client's device-to-host byte stream.
struct Download {
  Region from;

  Footprint footprint() const { return {.read = {from}}; }
  void validate(const Validator& check) const { check.transfer(from); }
};

}  // namespace offblas::command
