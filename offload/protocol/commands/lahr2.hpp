#pragma once

#include "offload/protocol/commands/labrd.hpp"

namespace offblas::command {

// Reduces the first `width` columns of a square matrix to Hessenberg form, as LAPACK's lahr2 does.
// The other columns are left for the caller to update.
struct Lahr2 {
  static constexpr KernelOrigin kOrigin{ProgramId::reductions,
                                        Activity::panel,
                                        {&opencl::lapack_reflector, &opencl::lapack_reduction,
                                         &opencl::lapack_gebrd, &opencl::lapack_gehrd}};

  DeviceMatrix matrix;
  DeviceMatrix work;  // The workspace, whose layout is in kernels/lapack/labrd_layout.hpp.
  Index width;

  const DeviceMatrix& subject() const { return matrix; }
  Footprint footprint() const { return {.written = {matrix.extent(), work.extent()}}; }
  Lahr2Layout layout() const { return {matrix.precision, matrix.rows, width}; }

  // Each column reads the matrix once, and takes twice the launches of a bidiagonal one.
  StreamCost cost(const Blocking&) const {
    return {.panel_work = 2 * kLatrdColumn * static_cast<double>(width),
            .memory_bytes = static_cast<double>(width * element_bytes(matrix.precision)) *
                            static_cast<double>(matrix.rows * matrix.cols)};
  }

  void validate(const Validator& check) const {
    require_valid(matrix.lies_by_columns() && matrix.rows == matrix.cols &&
                      is_within(width, 1, std::min(matrix.cols - 1, symv_tile(matrix.precision))),
                  "a panel is too wide, or not part of a square matrix");
    check.aux(work, matrix, layout().rows(), layout().cols());
  }

  void launch(Launches& launches) const {
    const Labrd shared{matrix, work, layout().shared().width};
    for (Index step = 0; step < width; ++step) {
      shared.launch_step(launches, step, /*is_hessenberg=*/true);
      if (step + 1 == width) break;
      shared.add_arguments(launches.add_groups("lahr2_dots", step + 1), step,
                           /*is_hessenberg=*/true);
      shared.add_arguments(launches.add_groups("lahr2_column", shared.row_groups(launches)), step,
                           /*is_hessenberg=*/true);
    }
  }
};

}  // namespace offblas::command
