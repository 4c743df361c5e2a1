#pragma once

#include "offload/device_blas/stream.hpp"

namespace offblas {

// One verified step of an eigenvalue or SVD driver on the device: a multiplication by `matrix` from
// the left, or, if `solves`, a triangular solve with `matrix`.
struct Transformation {
  DeviceMatrix matrix;
  bool solves = false;

  // Computes to = matrix * from, or to = inverse(matrix) * from.
  void apply(Stream& stream, const DeviceMatrix& from, const DeviceMatrix& to) const {
    if (!solves) return stream.gemm(1, matrix, from, 0, to);
    stream.copy(from, to, from.conjugated);
    stream.trsm(matrix, to);
  }

  // The equation that verifies `apply`. `before` and `after` are its input and its output, each
  // multiplied by the same random probe vectors.
  Equation equation(Stream& stream, const DeviceMatrix& before, const DeviceMatrix& after) const {
    return solves ? stream.equation(stream.probe_product(matrix, after), {before})
                  : stream.equation(after, {stream.probe_product(matrix, before)});
  }
};

}  // namespace offblas
