#pragma once

#include "offload/device_blas/blas_routine.hpp"
#include "problem/decoding.hpp"

namespace offblas {

// LAPACK's trtrs, which is a trsm that first looks for a zero on the diagonal. It runs as a BLAS
// routine, so its operands pass through the device in blocks and need not fit there all at once.
class Trtrs : public BlasRoutine {
 public:
  static constexpr const char* kHostRoutines = "";

  static Trtrs decode(Decoding& call, Flag uplo, Flag trans, Flag diag, Number n, Number nrhs, In a,
                      Number lda, In b, Number ldb) {
    return Trtrs(in_place(Operation::triangular_solve, 1,
                          call.triangle(a, uplo, trans, diag, n, lda),
                          call.matrix(b, n, nrhs, ldb)));
  }

  using BlasRoutine::BlasRoutine;

  // Keeps a singular triangle on the host, whose trtrs reports the zero's position in `info`.
  std::optional<Reason> screen(const HostBlas& /*host*/, bool /*is_cut_up*/) const override {
    const MatrixView& a = divisible()->a;
    if (a.shape.structure == Structure::unit_triangular) return std::nullopt;
    for (Index i = 0; i < a.rows; ++i) {
      if (element_at(a, i, i) == 0.0) return Reason::unusual_matrix;
    }
    return std::nullopt;
  }

  // The operands that must be searched for NaN before a LAPACKE call runs on the device. LAPACKE
  // rejects a NaN in them, whereas the device would just compute with it.
  std::array<MatrixView, 2> operands_to_scan_for_nan() const {
    return {divisible()->a, divisible()->c};
  }
};

}  // namespace offblas
