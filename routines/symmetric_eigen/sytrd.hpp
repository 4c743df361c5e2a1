#pragma once

#include "routines/condensed/reduction.hpp"

namespace offblas {

// A Hermitian matrix on the device, reduced to Q * T * adjoint(Q), where T is real and tridiagonal
// and Q is a product of Householder reflectors.
struct DeviceTridiagonal {
  // The triangle with T and the reflectors, in the layout in which LAPACK's sytrd returns it.
  DeviceMatrix stored;
  // The diagonal and the off-diagonal of T.
  std::array<DeviceMatrix, 2> diagonals;

  // The reflectors of Q. They act on all rows but the first, or all but the last for an upper
  // triangle.
  DeviceReflectors reflectors;

  // Computes c = Q * c, or c = adjoint(Q) * c.
  void ormtr(Stream& stream, bool is_adjoint, const DeviceMatrix& c) const {
    reflectors.ormqr(stream, is_adjoint,
                     c.row_range(Range{1, c.rows}.shifted(reflectors.is_backward ? -1 : 0)));
  }

  // The equation that verifies the reduction: t * (adjoint(Q) * probes) = adjoint(Q) * product. `t`
  // is the host's copy of T, and `product` is the scaled matrix times the random vectors `probes`.
  Equation equation(Stream& stream, const Condensed& t, const DeviceMatrix& probes,
                    const DeviceMatrix& product) const;
};

// Copies factor * a into the scratch matrix `room`, and reduces it to tridiagonal form there. The
// order must be at least two, and `factor` must bring the largest element near 1.
DeviceTridiagonal sytrd(Stream& stream, double factor, const DeviceMatrix& a,
                        const DeviceMatrix& room, const Uniformity& uniformity);

// The flops and bytes of reducing `a`, from which the host's time is predicted.
Work sytrd_work(const MatrixView& a);

// Whether a complex matrix was scaled by the wrong factor. LAPACK ignores the imaginary parts on
// the diagonal of a Hermitian matrix, so they may hold anything, but the scale factor takes them
// into account. If they were the largest numbers, the `norm` after scaling is far below 1, and the
// real data is too small for the kernels.
inline bool is_wrongly_scaled(Precision precision, double norm) {
  return is_complex(precision) && norm < 0.5;
}

// LAPACK's sytrd and hetrd: reduce a symmetric or Hermitian matrix to real tridiagonal form.
struct Sytrd : AtomicAlgorithm {
  static constexpr ProgramId kOwnProgram = ProgramId::reductions;

  static Sytrd decode(Decoding& call, Flag uplo, Number n, In a, Number lda, In d, In e, In tau,
                      Room /*work*/, RoomSize lwork);

  std::array<Work, 1> work() const { return {sytrd_work(a)}; }
  Reduction run(Stream& stream) const;
  Verdict check(Stream& stream, Reduction& results) const;
  void write(Commit& commit, const Reduction& results) const {
    results.write(commit, d, e, {&tau, 1});
  }

  MatrixView a, tau;
  // The caller's real arrays that receive the diagonal and the off-diagonal.
  In d, e;
};

}  // namespace offblas
