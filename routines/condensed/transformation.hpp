#pragma once

#include "offload/device_blas/stream.hpp"

namespace offblas {

// One step of a driver: a product with a matrix from the left, or a solve with a triangle.
struct Transformation {
  DeviceMatrix matrix;
  bool solves = false;

  void apply(Stream& stream, const DeviceMatrix& from, const DeviceMatrix& to) const {
    if (!solves) return stream.gemm(1, matrix, from, 0, to);
    stream.copy(from, to, from.conjugated);
    stream.trsm(matrix, to);
  }

  // What must hold of the products of `from` and `to` with the same probes.
  Equation equation(Stream& stream, const DeviceMatrix& before, const DeviceMatrix& after) const {
    return solves ? stream.equation(stream.probe_product(matrix, after), {before})
                  : stream.equation(after, {stream.probe_product(matrix, before)});
  }
};

}  // namespace offblas
