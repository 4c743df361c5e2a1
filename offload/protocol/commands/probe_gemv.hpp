#pragma once

#include "offload/protocol/kernel_command.hpp"

namespace offblas::command {

// Probes are the random vectors by which matrices are multiplied in order to check a result. A
// matrix of probes has two such vectors, and a last column that tracks the magnitude of the terms
// in each row's sum, which bounds the rounding error. kernels/lapack/checks.cl has the formulas.
inline constexpr Index kProbeVectors = 2, kProbeColumns = kProbeVectors + 1;

// Computes product = matrix * probes, where the probes are random vectors. The host uses such
// products to check the result of a LAPACK routine.
struct ProbeGemv {
  static constexpr KernelOrigin kOrigin{
      ProgramId::factorisations, Activity::gemv, {&opencl::lapack_checks}};

  DeviceMatrix matrix, probes, product;
  bool adds = false;  // If set, computes product += matrix * probes instead.

  const DeviceMatrix& subject() const { return matrix; }
  Footprint footprint() const {
    return {.written = {product.extent()}, .read = {matrix.extent(), probes.extent()}};
  }
  StreamCost cost(const Blocking&) const { return {.launches = 1}; }

  void validate(const Validator& check) const {
    check.flag(adds);
    check.result(matrix);
    check.with_mirror_image(matrix);
    check.columns(probes, matrix.precision, matrix.cols, kProbeColumns);
    check.columns(product, matrix.precision, matrix.rows, kProbeColumns);
  }

  void launch(Launches& launches) const {
    launches.add_groups("gemv", ceil_div(matrix.rows, gemv_group_rows(launches.group_items())))
        .matrix(matrix)
        .shape(matrix.shape)
        .flag(matrix.conjugated)
        .address(probes)
        .int64(probes.col_stride)
        .address(product)
        .int64(product.col_stride)
        .flag(adds);
  }
};

}  // namespace offblas::command
