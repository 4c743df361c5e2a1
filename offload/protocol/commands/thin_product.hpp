#pragma once

#include "kernels/resident/thin_layout.hpp"
#include "offload/protocol/kernel_command.hpp"

namespace offblas::command {

// Computes result = alpha * matrix * vectors, for at most kMostThinVectors vectors. The matrix may
// be general, triangular, symmetric or Hermitian, and is read as it lies, without packing. The
// vectors must be finite, since a triangle's implied zeros are multiplied too.
struct ThinProduct {
  static constexpr KernelOrigin kOrigin{ProgramId::resident,
                                        Activity::gemv,
                                        {&opencl::resident_tile, &opencl::resident_thin_product}};

  DeviceMatrix matrix, vectors, result;
  Scalar alpha;
  // A workspace of at least `thin_partial_sums` elements.
  Region partials;

  const DeviceMatrix& subject() const { return matrix; }
  Footprint footprint() const {
    return {.written = {result.extent(), partials}, .read = {matrix.extent(), vectors.extent()}};
  }
  StreamCost cost(const Blocking&) const { return {.launches = 2}; }

  void validate(const Validator& check) const {
    check.result(matrix);
    check.matrix(vectors);
    check.result(result);
    check.region(partials);
    require_valid(vectors.precision == matrix.precision && result.precision == matrix.precision &&
                      vectors.rows == matrix.cols && vectors.cols <= kMostThinVectors &&
                      result.rows == matrix.rows && result.cols == vectors.cols,
                  "a thin product's matrices do not match");
    require_valid(
        matrix.shape.is_general() || (matrix.rows == matrix.cols && matrix.shape.diagonal == 0),
        "a thin product needs a whole triangle");
    const Index sums =
        thin_partial_sums(thin_layout_of(matrix, vectors.cols), matrix.shape.is_mirrored());
    require_valid(partials.offset % kAlignment == 0 &&
                      sums * element_bytes(matrix.precision) <= partials.bytes,
                  "a thin product's workspace is too small");
  }

  void launch(Launches& launches) const {
    const Index first_sum = partials.offset / element_bytes(matrix.precision);
    const Index sums_per_part = result.rows * result.cols;
    Index parts = 0;
    const auto multiply = [&](const DeviceMatrix& view) {
      const char* kernel = vectors.cols == 1 ? "multiply_by_vector" : "multiply_by_vectors";
      const Index items = std::min(kThinGroupItems, launches.max_group_size(kernel));
      const ThinLayout layout = thin_layout_of(view, vectors.cols);
      const Index lanes = layout.lanes_across_rows(items);
      const Index groups = ceil_div(view.rows, kThinItemRows * lanes) * layout.parts();
      launches.add(kernel, {.items = {groups * items, 1}, .group = {items, 1}})
          .conjugable(view)
          .conjugable(vectors)
          .add(partials.pool)
          .int64(first_sum + parts * sums_per_part)
          .int32(view.shape.is_general() ? 0
                 : view.shape.lower      ? 1
                                         : -1)
          .int32(lanes)
          .int32(layout.part_depth());
      parts += layout.parts();
    };
    multiply(matrix);
    if (matrix.shape.is_mirrored())
      multiply(matrix.shape.structure == Structure::hermitian ? matrix.adjoint()
                                                              : matrix.transposed());
    // Small work-groups spread even a short result over many compute units.
    const Index items = std::min<Index>(64, launches.max_group_size("add_up_parts"));
    launches.add("add_up_parts", {.items = {sums_per_part, 1}, .group = {items, 1}})
        .conjugable(matrix)
        .conjugable(vectors)
        .add(partials.pool)
        .int64(first_sum)
        .int32(parts)
        .int32(static_cast<Index>(matrix.shape.structure))
        .conjugable(result)
        .scalar(alpha, matrix.precision);
  }
};

}  // namespace offblas::command
