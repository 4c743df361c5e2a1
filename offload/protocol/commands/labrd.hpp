#pragma once

#include "kernels/lapack/labrd_layout.hpp"
#include "offload/protocol/kernel_command.hpp"

namespace offblas::command {

// Reduces the first rows and columns of a tall matrix to bidiagonal form, as LAPACK's labrd does.
struct Labrd {
  static constexpr KernelOrigin kOrigin{
      ProgramId::reductions,
      Activity::panel,
      {&opencl::lapack_reflector, &opencl::lapack_reduction, &opencl::lapack_gebrd}};

  DeviceMatrix matrix;
  DeviceMatrix work;  // kernels/lapack/labrd_layout.hpp says what lies where.
  Index width;        // The number of rows, and of columns, to reduce.

  const DeviceMatrix& subject() const { return matrix; }
  Footprint footprint() const { return {.written = {matrix.extent(), work.extent()}}; }
  LabrdLayout layout() const { return {matrix.precision, matrix.rows, matrix.cols, width}; }

  // Each row and each column takes a pass over the matrix. Besides, each group of rows adds up the
  // same sums again, which counts in a very tall matrix.
  StreamCost cost(const Blocking&) const {
    const Index elements = matrix.rows * (2 * matrix.cols + matrix.rows / 64);
    return {.panel_work = kLatrdColumn * static_cast<double>(2 * width),
            .memory_bytes = static_cast<double>(width * element_bytes(matrix.precision)) *
                            static_cast<double>(elements)};
  }

  void validate(const Validator& check) const {
    require_valid(
        matrix.lies_by_columns() && matrix.rows >= matrix.cols &&
            is_within(width, 1, std::min(matrix.cols, LabrdLayout::widest(matrix.precision))),
        "a panel is too wide, or not part of a tall matrix");
    check.aux(work, matrix, layout().rows(), layout().cols());
  }

  // For each row or column, one kernel multiplies the tiles by the reflector, and one adds up their
  // parts.
  void launch(Launches& launches) const {
    const Index tile_items = symv_group_items(launches.group_items());
    const Grid by_tiles{
        .items = {layout().blocks_down() * tile_items, layout().blocks_across() + 1},
        .group = {tile_items, 1}};
    const Index row_groups = ceil_div(matrix.rows, latrd_group_rows(launches.group_items()));
    for (Index step = 0; step < layout().steps(); ++step) {
      launches.add("labrd_gemv", by_tiles).columns(matrix, work).count(width).count(step);
      launches.add_groups("labrd_line", row_groups).columns(matrix, work).count(width).count(step);
    }
  }
};

}  // namespace offblas::command
