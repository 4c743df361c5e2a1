#pragma once

#include "kernels/schur/chain_layout.hpp"
#include "offload/protocol/kernel_command.hpp"

namespace offblas::command {

// One sweep of the multishift QR iteration over a diagonal block of an upper Hessenberg matrix, as
// LAPACK's laqr5 makes it. The whole matrix is kept similar to what it was.
struct ChaseBulges {
  static constexpr KernelOrigin kOrigin{
      ProgramId::schur, Activity::panel, {&opencl::lapack_reflector, &opencl::schur_chase}};

  // The Hessenberg matrix is the square at the bottom of this one. The rows above it are multiplied
  // by the sweep's reflectors from the right, as Schur vectors need.
  DeviceMatrix matrix;
  // One column for each bulge; see `begin_bulge` in kernels/schur/chase.cl.
  DeviceMatrix shifts;
  // A workspace with one column for each chain, of ChainLayout::values_per_round elements.
  DeviceMatrix reflectors;
  // The rows of the block, which must have zeros on the subdiagonal at both its ends.
  Range active;

  const DeviceMatrix& subject() const { return matrix; }
  Footprint footprint() const {
    return {.written = {matrix.extent(), reflectors.extent()}, .read = {shifts.extent()}};
  }
  ChainLayout layout() const { return ChainLayout(matrix.precision); }
  Index chains() const { return ceil_div(shifts.cols, layout().bulges); }

  // The positions of the leading chain's window: from where its first bulge is about to enter the
  // block, to where the last chain's last bulge has left.
  Range origins() const {
    return {active.begin - 1 - 3 * (layout().bulges - 1),
            active.end - 2 + (chains() - 1) * layout().window()};
  }

  // A step takes about half as long as a short column of a panel. Each round reads and writes a
  // window's width of every row above and every column behind. The flops count three times, since
  // they use no matrix units.
  StreamCost cost(const Blocking&) const {
    const auto steps = static_cast<double>(origins().size());
    const auto lines = static_cast<double>(matrix.rows * active.size());
    const double passes = 2.0 * static_cast<double>(chains() * layout().window()) /
                          static_cast<double>(layout().steps);
    return {.flops = 3 * lines * static_cast<double>(6 * shifts.cols) *
                     static_cast<double>(flops_per_term(matrix.precision)),
            .panel_work = steps / 2,
            .memory_bytes = passes * lines * static_cast<double>(element_bytes(matrix.precision))};
  }

  void validate(const Validator& check) const {
    require_valid(matrix.lies_by_columns() && matrix.rows >= matrix.cols &&
                      is_within(active.begin, 0, matrix.cols) &&
                      is_within(active.end, active.begin + 3, matrix.cols),
                  "a sweep's block is not part of its Hessenberg matrix");
    require_valid(is_within(shifts.cols, 1, matrix.cols), "a sweep has too many shifts, or none");
    check.aux(shifts, matrix, ChainLayout::kShiftValues, shifts.cols);
    check.aux(reflectors, matrix, layout().values_per_round(), chains());
  }

  void launch(Launches& launches) const {
    // A work-group for the rest of the matrix is small, so that all compute units get some.
    const Index chasing_items = launches.max_group_size("chase_bulges");
    const Index line_items = std::min<Index>(
        {64, launches.max_group_size("reflect_rows"), launches.max_group_size("reflect_columns")});
    for (Index origin = origins().begin; origin < origins().end; origin += layout().steps) {
      const auto add = [&](const char* kernel, Index items, Index group) -> KernelCall& {
        return launches.add(kernel, {.items = {items, chains()}, .group = {group, 1}})
            .columns(matrix, reflectors)
            .int32(active.begin)
            .int32(active.end)
            .int32(origin);
      };
      add("chase_bulges", chasing_items, chasing_items).int64(shifts.offset).int32(shifts.cols);
      const Index rows_above = matrix.rows - matrix.cols + std::max(origin, active.begin);
      const Index last_window_end = origin - (chains() - 2) * layout().window();
      const Index cols_behind = matrix.cols - std::clamp(last_window_end, active.begin, active.end);
      if (rows_above > 0) add("reflect_rows", rows_above, line_items);
      if (cols_behind > 0) add("reflect_columns", cols_behind, line_items);
    }
  }
};

}  // namespace offblas::command
