#pragma once

#include "offload/device_blas/composition/composed_routine.hpp"

namespace offblas {

// Finds the order in which a QR factorisation with column pivoting would take the first columns of
// a matrix A. That order depends only on the lengths of the columns and the angles between them. So
// it is also the order of the pivots in a Cholesky factorisation of the Gram matrix A' A, which
// reads the matrix once, where the QR reads it once for each column.
//
// The Gram matrix holds squares, so it resolves only half as many digits. The order is therefore
// given only as far as the columns' remaining lengths stay well above that noise. It is no result
// but a proposal, which the caller verifies on the triangular factor.
struct GramPivots {
  static constexpr ProgramId kOwnProgram = ProgramId::pivoting;
  static constexpr const char* kHostRoutines = "fortran_pstrf";

  struct Results {
    // The device's pivots and their values, and the squares of the columns' original lengths.
    Future pivots, values, squares;
    // The first verifies the upload, and the second the Gram matrix.
    std::array<Equation, 2> equations;
  };

  std::array<Work, 2> work() const;
  Results run(Stream& stream) const;
  Verdict check(Stream& stream, Results& results) const;
  void write(Commit& commit, const Results& results) const;
  Index finish(const Progress& progress, const HostBlas& host) const;

  MatrixView a;
  // Receives the proposal, which may be empty: step i swaps column i with column `(*swaps)[i]`.
  std::vector<Index>* swaps = nullptr;

 private:
  Index steps() const { return std::min(a.rows, a.cols); }

  // Stores the steps that can be trusted. `sources` has the column at each position after all
  // steps, `values` the value of each pivot, and `squares` each column's diagonal element of the
  // Gram matrix.
  void propose(std::span<const Index> sources, std::span<const double> values,
               std::span<const double> squares) const;
};

}  // namespace offblas
