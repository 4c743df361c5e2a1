#pragma once

#include "routines/reflectors.hpp"

namespace offblas {

// A Hermitian matrix as Q T Q', where T is real and tridiagonal.
struct DeviceTridiagonal {
  DeviceMatrix diagonal, subdiagonal;
  DeviceReflectors reflectors;  // Of all rows but the first.

  // c = Q * c, or the same with the adjoint.
  void ormtr(Stream& stream, bool is_adjoint, const DeviceMatrix& c) const {
    reflectors.ormqr(stream, is_adjoint, c.row_range({1, c.rows}));
  }
};

// In place, from the lower triangle. The order is at least two, and the largest element near 1.
DeviceTridiagonal sytrd(Stream& stream, const DeviceMatrix& a);

}  // namespace offblas
