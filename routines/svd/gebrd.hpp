#pragma once

#include "routines/condensed/reduction.hpp"

namespace offblas {

// A tall matrix on the device, reduced to Q * B * transpose(R), where B is real and upper
// bidiagonal and Q and R are products of Householder reflectors. R is the conjugate of LAPACK's P.
// With that convention a wide matrix is handled by reducing its transpose, without any conjugation.
struct DeviceBidiagonal {
  // The diagonal and the superdiagonal of B.
  std::array<DeviceMatrix, 2> diagonals;
  // The reflectors of Q and of R. Those of R act on all rows but the first.
  DeviceReflectors q, r;

  // Returns Q * b * transpose(R) * probes, where `b` is the host's copy of B. The check of the
  // reduction compares this product with the original matrix times the same random probe vectors.
  DeviceMatrix times(Stream& stream, const Condensed& b, const DeviceMatrix& probes) const;

  // Returns transpose(Q * b * transpose(R)) * probes. The reduced matrix must be square.
  DeviceMatrix transposed_times(Stream& stream, const Condensed& b,
                                const DeviceMatrix& probes) const;
};

// Emits the reduction of the tall matrix `a` to bidiagonal form, in place. `a` must have at least
// two columns, and must be scaled so that its largest element is near 1.
DeviceBidiagonal gebrd(Stream& stream, const DeviceMatrix& a, const Uniformity& uniformity);

// The flops and bytes of reducing a tall matrix, from which the host's time is predicted.
Work gebrd_work(Precision precision, Index rows, Index cols);

// LAPACK's gebrd: reduces a general matrix to real bidiagonal form.
struct Gebrd : AtomicAlgorithm {
  static constexpr ProgramId kOwnProgram = ProgramId::reductions;

  static Gebrd decode(Decoding& call, Number m, Number n, In a, Number lda, In d, In e, In tauq,
                      In taup, Room /*work*/, RoomSize lwork);

  std::array<Work, 1> work() const { return {gebrd_work(a.precision, a.rows, a.cols)}; }
  Reduction run(Stream& stream) const;
  static Verdict check(Stream& stream, Reduction& results) { return results.judge(stream); }
  void write(Commit& commit, const Reduction& results) const { results.write(commit, d, e, taus); }

  // The caller's matrix, or its transpose if the caller's is wide.
  MatrixView a;
  // The caller's tau arrays for the reflectors of Q and of R; see DeviceBidiagonal.
  std::array<MatrixView, 2> taus;
  // The caller's real arrays that receive the diagonal and the off-diagonal.
  In d, e;
};

}  // namespace offblas
