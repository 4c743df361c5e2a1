#pragma once

#include "routines/condensed/reduction.hpp"

namespace offblas {

// A Hermitian matrix as Q T Q', where T is real and tridiagonal.
struct DeviceTridiagonal {
  DeviceMatrix stored;                // As LAPACK leaves its triangle.
  std::array<DeviceMatrix, 2> lines;  // Of T.
  DeviceReflectors reflectors;        // Of all rows but one.

  // c = Q * c, or the same with the adjoint.
  void ormtr(Stream& stream, bool is_adjoint, const DeviceMatrix& c) const {
    reflectors.ormqr(stream, is_adjoint,
                     c.row_range(Range{1, c.rows}.shifted(reflectors.is_backward ? -1 : 0)));
  }

  // Holds if the matrix that gave this product with the probes is Q t Q'.
  Equation equation(Stream& stream, const Condensed& t, const DeviceMatrix& probes,
                    const DeviceMatrix& product) const;
};

// Reduces factor * a in `room`. The order is at least two, and the factor brings the largest
// element near 1.
DeviceTridiagonal sytrd(Stream& stream, double factor, const DeviceMatrix& a,
                        const DeviceMatrix& room, const Uniformity& uniformity);

Work sytrd_work(const MatrixView& a);

// The imaginary parts on the diagonal of a Hermitian matrix may be anything. Whether those have set
// the scale, so that what is left is too small for the kernels.
inline bool has_false_scale(Precision precision, double norm) {
  return is_complex(precision) && norm < 0.5;
}

struct Sytrd : AtomicAlgorithm {
  static constexpr ProgramId kOwnProgram = ProgramId::reductions;

  static Sytrd decode(Decoding& call, Flag uplo, Number n, In a, Number lda, In d, In e, In tau,
                      Room /*work*/, RoomSize lwork);

  using Results = Reduction;

  std::array<Work, 1> work() const { return {sytrd_work(a)}; }
  Results run(Stream& stream) const;
  Verdict check(Stream& stream, Results& results) const;
  void write(Commit& commit, const Results& results) const {
    results.write(commit, d, e, {&tau, 1});
  }

  MatrixView a, tau;
  void *d, *e;  // Reals.
};

}  // namespace offblas
