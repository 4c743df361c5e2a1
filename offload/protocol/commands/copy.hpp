#pragma once

#include "offload/protocol/kernel_command.hpp"

namespace offblas::command {

// to = factor * from. The copy also writes the zeros, the unit diagonal or the mirror image that
// the structure of `from` only implies.
struct Copy {
  static constexpr KernelOrigin kOrigin{
      ProgramId::factorisations, Activity::copy, {&opencl::lapack_copy}};

  DeviceMatrix from, to;
  bool conjugates = false;  // The `conjugated` flags of the two matrices do not count.
  double factor = 1;
  bool adds = false;  // Adds to what `to` holds, instead of replacing that.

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
    // Neighbouring work-items must write neighbouring elements.
    const bool is_turned = to.row_stride > to.col_stride;
    const DeviceMatrix source = is_turned ? from.transposed() : from;
    launches.add_groups("copy", ceil_div(to.rows * to.cols, launches.group_items()))
        .matrix(source)
        .strided(is_turned ? to.transposed() : to)
        .shape(source.shape)
        .flag(conjugates)
        .real(factor, to.precision)
        .flag(adds);
  }
};

}  // namespace offblas::command
