#pragma once

#include "offload/device_blas/blas_routine.hpp"
#include "problem/decoding.hpp"
#include "problem/elements.hpp"

namespace offblas {

// A trsm that first looks for a zero on the diagonal. So its operands stream through the device.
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

  std::optional<Reason> screen(const HostBlas& /*host*/, bool /*is_cut_up*/) const override {
    const MatrixView& a = divisible()->a;
    return with_element_type(a.precision, [&]<class Element>(Element) -> std::optional<Reason> {
      for (Index i = 0; i < a.rows; ++i) {
        if (load<Element>(a, i, i) == Element{}) return Reason::unusual_matrix;
      }
      return std::nullopt;
    });
  }

  // The device computes with NaN in these, where LAPACKE refuses it.
  std::array<MatrixView, 2> unscreened() const { return {divisible()->a, divisible()->c}; }
};

}  // namespace offblas
