#pragma once

#include "offload/protocol/kernel_command.hpp"

namespace offblas::command {

// Applies to each column of sytrf's factors the later swaps within its own block of columns, and
// zeroes the elements below the diagonal that belong to 2 x 2 pivots. See
// kernels/pivoting/syconv.cl.
struct Syconv {
  static constexpr KernelOrigin kOrigin{
      ProgramId::pivoting, Activity::laswp, {&opencl::pivoting_syconv}};

  DeviceMatrix factors;
  DeviceMatrix pivots, notes;  // As command::Lasyf has left them.
  Index block;

  const DeviceMatrix& subject() const { return factors; }
  Footprint footprint() const {
    return {.written = {factors.extent()}, .read = {pivots.extent(), notes.extent()}};
  }
  StreamCost cost(const Blocking&) const { return {.launches = 1}; }

  void validate(const Validator& check) const {
    require_valid(factors.lies_by_columns() && factors.rows == factors.cols &&
                      is_within(block, 1, kMaxBlockDepth),
                  "the factors to convert are laid out wrongly");
    check.aux(pivots, factors, 1, factors.rows);
    check.aux(notes, factors, 1, factors.rows);
  }

  void launch(Launches& launches) const {
    launches.add_groups("syconv", ceil_div(factors.cols, launches.group_items()))
        .columns(factors, pivots)
        .int64(notes.offset)
        .int32(block);
  }
};

}  // namespace offblas::command
