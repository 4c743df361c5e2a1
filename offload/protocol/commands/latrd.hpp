#pragma once

#include "kernels/lapack/latrd_layout.hpp"
#include "offload/protocol/kernel_command.hpp"

namespace offblas::command {

// Reduces the first `width` columns of a symmetric or Hermitian matrix to tridiagonal form, as
// LAPACK's latrd does.
struct Latrd {
  static constexpr KernelOrigin kOrigin{
      ProgramId::reductions,
      Activity::panel,
      {&opencl::lapack_reflector, &opencl::lapack_reduction, &opencl::lapack_sytrd}};

  DeviceMatrix square;
  DeviceMatrix work;  // The workspace, whose layout is in kernels/lapack/latrd_layout.hpp.
  Index width;        // The number of columns to reduce.

  const DeviceMatrix& subject() const { return square; }
  Footprint footprint() const { return {.written = {square.extent(), work.extent()}}; }
  LatrdLayout layout() const { return {square.precision, square.rows, width}; }

  // Reducing one column reads the stored triangle of the matrix once, so memory bandwidth counts.
  StreamCost cost(const Blocking&) const {
    return {.panel_work = kLatrdColumn * static_cast<double>(width),
            .memory_bytes = static_cast<double>(width * element_bytes(square.precision)) *
                            static_cast<double>(square.rows * square.rows) / 2};
  }

  void validate(const Validator& check) const {
    require_valid(
        square.lies_by_columns() && square.rows == square.cols &&
            is_within(width, 1, std::min(square.rows - 1, LatrdLayout::widest(square.precision))),
        "a panel is too wide, or not part of a square");
    check.aux(work, square, layout().rows(), layout().cols());
  }

  // Each column takes two launches. The first multiplies each tile of the matrix by the Householder
  // vector, and the second adds up the tiles' partial results.
  void launch(Launches& launches) const {
    const Index tiles = layout().blocks(), tile_items = symv_group_items(launches.group_items());
    const Grid by_tiles{.items = {tiles * tile_items, tiles + 1}, .group = {tile_items, 1}};
    const Index row_groups =
        std::max<Index>(1, ceil_div(square.rows - 2, latrd_group_rows(launches.group_items()) - 1));
    for (Index step = 0; step < width; ++step) {
      launches.add("latrd_symv", by_tiles).columns(square, work).int32(width).int32(step);
      launches.add_groups("latrd_column", row_groups)
          .columns(square, work)
          .int32(width)
          .int32(step);
    }
  }
};

}  // namespace offblas::command
