#pragma once

#include "offload/protocol/kernel_command.hpp"

namespace offblas::command {

// Hashes the stored part of each column of a matrix into one element of `checksums`, so that the
// host can tell whether the column was corrupted while it was downloaded.
struct Checksum {
  static constexpr KernelOrigin kOrigin{
      ProgramId::factorisations, Activity::checksum, {&opencl::lapack_checks}};

  DeviceMatrix matrix, checksums;
  std::uint32_t salt;  // Mixed into each hash. The host must use the same value.

  const DeviceMatrix& subject() const { return matrix; }

  // The kernel only reads the matrix, but declaring it as written makes later commands on the
  // matrix wait. The checksums are thus taken before the matrix-vector products that verify the
  // matrix, and so describe the data that was verified.
  Footprint footprint() const { return {.written = {checksums.extent(), matrix.extent()}}; }
  StreamCost cost(const Blocking&) const { return {.launches = 1}; }

  void validate(const Validator& check) const {
    check.result(matrix);
    check.aux(checksums, matrix, 1, matrix.cols);
  }

  void launch(Launches& launches) const {
    launches.add_groups("checksum", ceil_div(matrix.cols, kLeafColumns))
        .matrix(matrix)
        .shape(matrix.shape)
        .int32(salt)
        .address(checksums);
  }
};

}  // namespace offblas::command
