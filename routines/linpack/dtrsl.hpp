#pragma once

#include "offload/device_blas/composition/host_passes.hpp"
#include "routines/linpack/linpack.hpp"
#include "routines/triangular/trtrs.hpp"

namespace offblas {

// LINPACK's dtrsl, which is trtrs with one right-hand side. Like a trsv, it gains on a device once
// its triangle is resident.
class Dtrsl : public Trtrs {
 public:
  // The last digit of `job` is nonzero for an upper triangle, and the digit before it for a
  // transposed one.
  static Dtrsl decode(Decoding& call, In t, LeadingDimension ldt, Number n, In b, Choice job) {
    const MatrixView triangle =
        call.matrix(t, n, n, ldt).as_triangle(Structure::triangular, /*lower=*/job % 10 == 0);
    return Dtrsl(in_place(Operation::triangular_solve, 1,
                          job % 100 / 10 == 0 ? triangle : triangle.transposed(),
                          call.unchecked_vector(b, n, 1)));
  }

  using Trtrs::Trtrs;

  // Both forms read the triangle once, so the blocked one gains only by its threads.
  bool has_blocked_form(const HostBlas& host) const override {
    return divisible()->m() >= 2048 && threads_for_passes(host) > 1;
  }
};

}  // namespace offblas
