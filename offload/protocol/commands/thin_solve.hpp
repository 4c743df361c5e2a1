#pragma once

#include "kernels/resident/thin_layout.hpp"
#include "offload/protocol/kernel_command.hpp"

namespace offblas::command {

// Computes vectors = alpha * inverse(triangle) * vectors by substitution. The triangle is read as
// it lies, once for each vector. The reciprocal of each of its diagonal elements must be a normal
// number.
struct ThinSolve {
  static constexpr KernelOrigin kOrigin{ProgramId::resident,
                                        Activity::triangle,
                                        {&opencl::resident_tile, &opencl::resident_thin_solve}};
  static constexpr Index kMostVectors = 1024;

  DeviceMatrix triangle, vectors;
  Scalar alpha;

  const DeviceMatrix& subject() const { return triangle; }
  Footprint footprint() const {
    return {.written = {vectors.extent()}, .read = {triangle.extent()}};
  }
  StreamCost cost(const Blocking&) const {
    return {.launches = static_cast<double>(ceil_div(triangle.rows, kThinSolveRows))};
  }

  void validate(const Validator& check) const {
    check.result(triangle);
    check.result(vectors);
    require_valid(triangle.rows == triangle.cols && vectors.rows == triangle.rows &&
                      vectors.cols <= kMostVectors && vectors.precision == triangle.precision,
                  "a thin solve's matrices do not match");
  }

  void launch(Launches& launches) const {
    // An upper triangle with its rows and columns reversed is a lower one.
    const bool is_lower = triangle.shape.lower;
    const DeviceMatrix lower = is_lower ? triangle : triangle.rows_reversed().cols_reversed();
    const Index items = std::min(kThinGroupItems, launches.max_group_size("solve_block"));
    const Index block = items / 2;
    for (Index origin = 0; origin < triangle.rows; origin += block) {
      // The first launch has nothing to subtract, so the later rows get alpha in the second.
      const Index updating = origin == 0 ? 1 : ceil_div(triangle.rows - origin, block);
      const Index groups = updating + 1;  // The last one looks ahead.
      launches.add("solve_block", {.items = {groups * items, vectors.cols}, .group = {items, 1}})
          .conjugable(lower)
          .conjugable(is_lower ? vectors : vectors.rows_reversed())
          .flag(triangle.shape.structure == Structure::unit_triangular)
          .scalar(origin <= block ? alpha : 1, triangle.precision)
          .int32(origin);
    }
  }
};

}  // namespace offblas::command
