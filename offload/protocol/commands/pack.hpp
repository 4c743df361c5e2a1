#pragma once

#include "offload/protocol/kernel_command.hpp"

namespace offblas::command {

// Rearranges a matrix into micro-panels: the contiguous strips, each one tile high, that the
// multiply kernel reads. Packing applies the strides, the conjugation and any triangular structure,
// and pads the edges with zeros, so that the multiply kernel need not handle them.
struct Pack {
  static constexpr KernelOrigin kOrigin{ProgramId::multiply, Activity::pack};

  DeviceMatrix from;
  PackedView to;

  // The index along the depth (k dimension) of `to` at which the first column of `from` is placed.
  Index first_depth = 0;

  // Whether to write only the elements strictly inside the stored triangle of `from`, and leave the
  // others as an earlier Pack wrote them. That fills in the mirrored half of a symmetric matrix.
  bool merges = false;

  const DeviceMatrix& subject() const { return from; }
  Footprint footprint() const { return {.written = {to.extent()}, .read = {from.extent()}}; }
  StreamCost cost(const Blocking&) const { return {.launches = 1}; }

  void validate(const Validator& check) const {
    check.flag(merges);
    check.packed(to, from.precision);
    require_valid(is_within(first_depth, 0, to.depth - from.cols),
                  "a pack passes the depth of its micro-panels");
  }

  void launch(Launches& launches) const {
    // A work-group is 8 work-items wide and covers 32 rows. Both numbers must agree with pack.cl.
    constexpr Index kGroupWidth = 8, kGroupRows = 32;
    const PackedLayout& layout = to.layout;
    const Index rows = layout.micro_panels(to.rows) * layout.micro_panel_rows();
    // Only the Pack that reaches the end of the depth writes the zero padding beyond it.
    const bool ends_depth = first_depth + from.cols == to.depth;
    const Index depth = ends_depth ? layout.padded_depth(to.depth) - first_depth : from.cols;
    const Grid grid{.items = {ceil_div(rows, kGroupRows) * kGroupWidth, depth},
                    .group = {kGroupWidth, ceil_div(launches.max_group_size("pack"), kGroupWidth)}};
    launches.add("pack", grid)
        .matrix(from)
        .flag(from.conjugated)
        .shape(from.shape)
        .flag(merges)
        .micro_panels(to)
        .int32(first_depth)
        .int32(rows)
        .int32(depth)
        .flag(layout.operand == Operand::left);
  }
};

}  // namespace offblas::command
