#pragma once

#include <stdexcept>

#include "kernels/programs.hpp"
#include "offload/protocol/device_matrix.hpp"
#include "tuning_db/profile.hpp"

namespace offblas {

struct InvalidCommand : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// What a client has asked for so far, and so all that its later commands may use.
struct Holdings {
  std::optional<PipelineParameters> pipeline{};  // Set once the client has opened the device.
  PoolBytes pools{};
  PerPrecision<ProgramSet> programs{};
  PerPrecision<KernelParameters> kernels{};  // The variant of the program `multiply`.
  PerPrecision<Int8Kernel> int8_kernels{};   // The variant of the program `emulation`.
};

// The rules from which each command's `validate` is made. Each throws InvalidCommand if it is
// broken.
//
// Clients share an OpenCL context, in which a kernel that strays reaches the others' memory, and
// one that faults ends all their work. So a command, which may be any bytes, must be shown to stay
// within the client's own buffers, and to take a time that their size bounds.
struct Validator {
  // Kernels count rows in an int, also after doubling them for complex numbers and padding them.
  static constexpr Index kMaxSize = (Index{1} << 30) - 1024;

  // Sums of a few offsets up to this, in bytes or elements, cannot overflow.
  static constexpr Index kMaxOffset = Index{1} << 48;

  void flag(const bool& value) const;
  void precision(Precision value) const;

  // Each of these lies within its pool.
  void region(const Region& bytes) const;
  void transfer(const Region& bytes) const;
  void matrix(const DeviceMatrix& view) const;
  void packed(const PackedView& view, Precision of_elements) const;

  // A matrix whose elements are all distinct, as those of a result must be.
  void result(const DeviceMatrix& view) const;

  // A matrix that a kernel reads whole, with the mirror image of its stored triangle if it has one.
  void with_mirror_image(const DeviceMatrix& view) const;

  // A matrix of exactly these sizes that lies by columns, with or without gaps between them.
  void columns(const DeviceMatrix& view, Precision of_elements, Index rows, Index cols) const;

  // The auxiliary values of a kernel that takes one buffer: a matrix of these sizes without gaps,
  // in the pool and the precision of `owner`.
  void aux(const DeviceMatrix& view, const DeviceMatrix& owner, Index rows, Index cols) const;

  // Whether the client's copy threads reach this pool through shared memory, and not through a
  // ring.
  bool is_mapped(Pool pool) const;

  const Holdings& holdings;
};

inline void require_valid(bool holds, const char* broken_rule) {
  if (!holds) throw InvalidCommand(broken_rule);
}

inline bool is_within(Index value, Index least, Index most) {
  return least <= value && value <= most;
}

}  // namespace offblas
