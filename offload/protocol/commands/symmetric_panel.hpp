#pragma once

#include "kernels/pivoting/symmetric_panel_layout.hpp"
#include "offload/protocol/kernel_command.hpp"

namespace offblas::command {

// What the panels with symmetric pivoting share: Lasyf and PstrfPanel. Each eliminates the first
// `width` columns of a symmetric or Hermitian matrix, and makes its swaps in the rest of that
// matrix. It leaves the two factors of that rest's update in `work`.
struct SymmetricPanel {
  DeviceMatrix square;  // The matrix that remains, of which the lower triangle is used.
  DeviceMatrix work;    // The workspace; see kernels/pivoting/symmetric_panel_layout.hpp.

  // Two rows with an element for each column of `square`. The first receives the position with
  // which the column's step has swapped its own, as an `int`. The kind of panel decides what the
  // second receives.
  DeviceMatrix pivots, notes;

  Index base;  // The row and column of the whole matrix at which `square` begins.
  Index width;
  bool is_hermitian;

  const DeviceMatrix& subject() const { return square; }

 protected:
  Region small_outputs() const {
    return hull(work.extent(), hull(pivots.extent(), notes.extent()));
  }

  // Each launch reads the panel's earlier multipliers, which stay in the cache, so the launches
  // count.
  StreamCost cost_of(double launches_per_column) const {
    return {.launches = 1,
            .panel_work = kLatrdColumn / 2 * launches_per_column * static_cast<double>(width)};
  }

  void validate_operands(const Validator& check) const {
    check.flag(is_hermitian);
    require_valid(square.lies_by_columns() && square.rows == square.cols &&
                      square.rows <= SymmetricPanelLayout::kLargestOrder &&
                      is_within(base, 0, SymmetricPanelLayout::kLargestOrder) &&
                      is_within(width, 1, std::min(square.rows, SymmetricPanelLayout::kWidest)),
                  "a panel is too wide, or not part of a square");
    check.aux(work, square, square.rows, SymmetricPanelLayout{width}.cols());
    check.aux(pivots, square, 1, square.rows);
    check.aux(notes, square, 1, square.rows);
  }

  // Adds a launch with one work-item for each row, `copies` times over, and with the arguments that
  // all of the panel's kernels begin with.
  KernelCall& add_step(Launches& launches, const char* kernel, Index step, Index copies = 1) const {
    const Grid by_rows{.items = {square.rows, copies},
                       .group = {symv_group_items(launches.group_items()), 1}};
    return launches.add(kernel, by_rows)
        .columns(square, work)
        .int32(base)
        .int32(width)
        .int64(pivots.offset)
        .int64(notes.offset)
        .flag(is_hermitian)
        .int32(step);
  }

  void add_swaps(Launches& launches, bool may_overhang) const {
    if (width < square.rows)
      add_step(launches, "swap_trailing", width, /*copies=*/width + 1).flag(may_overhang);
  }
};

}  // namespace offblas::command
