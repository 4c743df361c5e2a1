#pragma once

#include "offload/protocol/kernel_command.hpp"

namespace offblas::command {

// Computes to = factor * from on the device. If `from` is triangular, symmetric or Hermitian, the
// copy also writes out the zeros, unit diagonal or mirrored triangle that `from` does not store.
struct Copy {
  static constexpr KernelOrigin kOrigin{
      ProgramId::factorisations, Activity::copy, {&opencl::lapack_copy}};

  DeviceMatrix from, to;

  // Whether to conjugate the elements. The `conjugated` flags of the two views are ignored.
  bool conjugates = false;
  double factor = 1;
  bool adds = false;  // If set, computes to += factor * from instead.

  const DeviceMatrix& subject() const { return to; }
  Footprint footprint() const { return {.written = {to.extent()}, .read = {from.extent()}}; }
  StreamCost cost(const Blocking&) const { return {}; }

  void validate(const Validator& check) const {
    check.flag(conjugates);
    check.flag(adds);
    check.with_mirror_image(from);
    check.result(to);
    require_valid(from.precision == to.precision && from.rows == to.rows && from.cols == to.cols,
                  "a copy's matrices differ");
  }

  void launch(Launches& launches) const {
    // For coalesced writes, neighbouring work-items must write neighbouring elements. If the
    // destination is row-major, copy the transposes of both matrices.
    const bool is_transposed = to.row_stride > to.col_stride;
    const DeviceMatrix source = is_transposed ? from.transposed() : from;
    launches.add_groups("copy", ceil_div(to.rows * to.cols, launches.group_items()))
        .matrix(source)
        .strided(is_transposed ? to.transposed() : to)
        .shape(source.shape)
        .flag(conjugates)
        .real(factor, to.precision)
        .flag(adds);
  }
};

// A Copy from the program for resident matrices, so that their calls need no LAPACK program.
struct CopyForResident : Copy {
  static constexpr KernelOrigin kOrigin{
      ProgramId::resident, Activity::copy, {&opencl::lapack_copy}};
};

}  // namespace offblas::command
