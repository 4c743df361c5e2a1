#pragma once

#include <stdexcept>

#include "kernels/programs.hpp"
#include "offload/protocol/device_matrix.hpp"
#include "tuning_db/profile.hpp"

namespace offblas {

// Thrown in the worker when a client sends a command that breaks a rule. The worker then
// disconnects that client only.
struct InvalidCommand : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The resources that a client has set up in the worker so far. The client's later commands may use
// only these.
struct Holdings {
  std::optional<PipelineParameters> pipeline{};  // Set once the client has opened the device.
  PoolBytes pools{};                             // The size of each of the client's device buffers.
  std::array<Index, kResidentSlots> resident{};  // The size of each resident matrix's buffer.
  PerPrecision<ProgramSet> programs{};           // The OpenCL programs that have been prepared.
  PerPrecision<KernelParameters> kernels{};      // The prepared variant of the multiply kernel.
  PerPrecision<Int8Kernel> int8_kernels{};       // The prepared variant of the fp64 emulation.

  Index bytes_of(Pool pool) const {
    return index_of(pool) < kPoolCount ? pools[index_of(pool)]
                                       : resident[index_of(pool) - kPoolCount];
  }

  // Whether a pool (device buffer) lies in shared memory, where the client's copy threads access it
  // themselves. That is so only in direct mode, where the device shares the host's memory.
  bool is_mapped(Pool pool) const {
    return pipeline->is_direct && (pool == Pool::staging || pool == Pool::result);
  }
};

// The checks from which each command builds its `validate` function. A check that fails throws
// InvalidCommand.
//
// All clients share one OpenCL context, so a kernel that goes out of bounds can reach another
// client's memory, and a kernel that faults ends every client's work. A command arrives as
// arbitrary bytes. Validation must therefore show that the command stays within its client's own
// buffers, and that its running time is bounded by the size of those buffers.
struct Validator {
  // The largest number of rows or columns. Kernels hold a row count in an `int`, where it must
  // still fit after being doubled for complex numbers and padded to whole tiles.
  static constexpr Index kMaxSize = (Index{1} << 30) - 1024;

  // The largest offset, in bytes or in elements. It is small enough that adding a few offsets
  // cannot overflow an Index.
  static constexpr Index kMaxOffset = Index{1} << 48;

  // These check that a bool, or a Precision, holds one of its legal values.
  void flag(const bool& value) const;
  void precision(Precision value) const;

  // These check that the argument is well formed and lies inside its pool (device buffer).
  void region(const Region& bytes) const;
  void transfer(const Region& bytes) const;
  void matrix(const DeviceMatrix& view) const;
  void packed(const PackedView& view, Precision of_elements) const;

  // Checks a matrix as `matrix` does, and also that it has no more elements than its memory can
  // hold, as is required of a matrix that a kernel writes.
  void result(const DeviceMatrix& view) const;

  // Checks a matrix that a kernel reads in full. A symmetric or Hermitian one must be square and
  // centred on its diagonal, so that the elements read from across the diagonal lie inside it.
  void with_mirror_image(const DeviceMatrix& view) const;

  // Checks that a matrix is column-major with exactly this precision and these dimensions. Its
  // leading dimension may exceed its number of rows.
  void columns(const DeviceMatrix& view, Precision of_elements, Index rows, Index cols) const;

  // Checks auxiliary values (such as pivots, tau or a workspace) that a kernel addresses through
  // the buffer of the matrix `owner`. They must form a column-major matrix of these dimensions
  // without gaps, in the same pool and precision as `owner`.
  void aux(const DeviceMatrix& view, const DeviceMatrix& owner, Index rows, Index cols) const;

  const Holdings& holdings;
};

// Throws InvalidCommand, with `broken_rule` as its message, unless the condition holds.
inline void require_valid(bool holds, const char* broken_rule) {
  if (!holds) throw InvalidCommand(broken_rule);
}

inline bool is_within(Index value, Index least, Index most) {
  return least <= value && value <= most;
}

}  // namespace offblas
