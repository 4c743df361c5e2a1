#pragma once

#include "offload/protocol/kernel_command.hpp"

namespace offblas::command {

// Hashes the stored part of each column of a matrix into one element of `checksums`, so that the
// host can tell whether the column has come down unchanged.
struct Checksum {
  static constexpr KernelOrigin kOrigin{
      ProgramId::factorisations, Activity::checksum, {&opencl::lapack_checks}};

  DeviceMatrix matrix, checksums;
  std::uint32_t salt;

  const DeviceMatrix& subject() const { return matrix; }

  // The matrix counts as written, so that the checksums are taken before the probe products that
  // vouch for the matrix.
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
        .count(salt)
        .start(checksums);
  }
};

}  // namespace offblas::command
