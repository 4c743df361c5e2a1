#pragma once

#include "offload/protocol/kernel_command.hpp"

namespace offblas::command {

// Rearranges a matrix into the micro-panels that the multiply reads. Packing resolves the strides,
// the conjugation and the structure, and pads the edges with zeros.
struct Pack {
  static constexpr KernelOrigin kOrigin{ProgramId::multiply, Activity::pack};

  DeviceMatrix from;
  PackedView to;
  Index first_depth = 0;  // The place in the depth of `to` at which the matrix begins.
  bool merges = false;    // Writes only the elements strictly inside the triangle of `from`.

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
    constexpr Index kGroupWidth = 8, kGroupRows = 32;  // These must agree with pack.cl.
    const PackedLayout& layout = to.layout;
    const Index rows = layout.micro_panels(to.rows) * layout.micro_panel_rows();
    const bool ends_depth = first_depth + from.cols == to.depth;
    const Index depth = ends_depth ? layout.padded_depth(to.depth) - first_depth : from.cols;
    const Grid grid{.items = {ceil_div(rows, kGroupRows) * kGroupWidth, depth},
                    .group = {kGroupWidth, ceil_div(launches.largest_group("pack"), kGroupWidth)}};
    launches.add("pack", grid)
        .matrix(from)
        .flag(from.conjugated)
        .shape(from.shape)
        .flag(merges)
        .micro_panels(to)
        .count(first_depth)
        .count(rows)
        .count(depth)
        .flag(layout.operand == Operand::left);
  }
};

}  // namespace offblas::command
