#pragma once

#include "kernels/lapack/labrd_layout.hpp"
#include "offload/protocol/kernel_command.hpp"

namespace offblas::command {

// Reduces the first `width` rows and columns of a matrix with rows >= cols to bidiagonal form, as
// LAPACK's labrd does.
struct Labrd {
  static constexpr KernelOrigin kOrigin{
      ProgramId::reductions,
      Activity::panel,
      {&opencl::lapack_reflector, &opencl::lapack_reduction, &opencl::lapack_gebrd}};

  DeviceMatrix matrix;
  DeviceMatrix work;  // The workspace, whose layout is in kernels/lapack/labrd_layout.hpp.
  Index width;        // The number of rows, and of columns, to reduce.

  const DeviceMatrix& subject() const { return matrix; }
  Footprint footprint() const { return {.written = {matrix.extent(), work.extent()}}; }
  LabrdLayout layout() const { return {matrix.precision, matrix.rows, matrix.cols, width}; }

  // Reducing one row or one column reads the whole matrix once. In addition, the work-group of each
  // block of rows recomputes the same sums; that term, quadratic in the rows, matters for a very
  // tall matrix.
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

  void launch(Launches& launches) const {
    for (Index step = 0; step < layout().steps(); ++step)
      launch_step(launches, step, /*is_hessenberg=*/false);
  }

  // Each row or column takes two launches. The first multiplies each tile of the matrix by the
  // Householder vector, and the second adds up the tiles' partial results.
  void launch_step(Launches& launches, Index step, bool is_hessenberg) const {
    const Index tile_items = symv_group_items(launches.group_items());
    const Grid by_tiles{
        .items = {layout().blocks_down() * tile_items, layout().blocks_across() + 1},
        .group = {tile_items, 1}};
    add_arguments(launches.add("labrd_gemv", by_tiles), step, is_hessenberg);
    add_arguments(launches.add_groups("labrd_line", row_groups(launches)), step, is_hessenberg);
  }

  Index row_groups(const Launches& launches) const {
    return ceil_div(matrix.rows, latrd_group_rows(launches.group_items()));
  }
  void add_arguments(KernelCall& call, Index step, bool is_hessenberg) const {
    call.columns(matrix, work).int32(width).int32(step).flag(is_hessenberg);
  }
};

}  // namespace offblas::command
