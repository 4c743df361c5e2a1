#pragma once

#include "routines/condensed/reduction.hpp"

namespace offblas {

// A tall matrix as Q B transpose(R), where B is real and upper bidiagonal. So R is the conjugate of
// LAPACK's P, and a wide matrix needs nothing but its transpose.
struct DeviceBidiagonal {
  std::array<DeviceMatrix, 2> lines;  // Of B.
  DeviceReflectors q, r;              // Those of R act on all rows but the first.

  // Q b transpose(R) times the probes.
  DeviceMatrix times(Stream& stream, const Condensed& b, const DeviceMatrix& probes) const;

  // The transpose of that matrix, which must be square, times the probes.
  DeviceMatrix transposed_times(Stream& stream, const Condensed& b,
                                const DeviceMatrix& probes) const;
};

// In place. It has at least two columns, and its largest element is near 1.
DeviceBidiagonal gebrd(Stream& stream, const DeviceMatrix& a, const Uniformity& uniformity);

Work gebrd_work(Precision precision, Index rows, Index cols);

struct Gebrd : AtomicAlgorithm {
  static constexpr ProgramId kOwnProgram = ProgramId::reductions;

  static Gebrd decode(Decoding& call, Number m, Number n, In a, Number lda, In d, In e, In tauq,
                      In taup, Room /*work*/, RoomSize lwork);

  using Results = Reduction;

  std::array<Work, 1> work() const { return {gebrd_work(a.precision, a.rows, a.cols)}; }
  Results run(Stream& stream) const;
  static Verdict check(Stream& stream, Results& results) { return results.judge(stream); }
  void write(Commit& commit, const Results& results) const { results.write(commit, d, e, taus); }

  MatrixView a;                    // Tall.
  std::array<MatrixView, 2> taus;  // Of Q and R.
  void *d, *e;                     // Reals.
};

}  // namespace offblas
