#pragma once

#include <vector>

#include "host/lapack.hpp"

namespace offblas {

// The host's share of the QR iteration: it finds the eigenvalues that have converged, and chooses
// the shifts of the next sweep. It sees only small parts of the Hessenberg matrix.

// The two shifts of one bulge, in the form that kernels/schur/chase.cl takes. In a real matrix,
// `first` and `second` are real, and the shifts are these plus and minus `imaginary` times i.
struct ShiftPair {
  Scalar first, second;
  double imaginary = 0;
};

// What a look at a trailing window of the Hessenberg matrix has found.
struct Deflation {
  // The number of rows at the window's end that are now in Schur form, and split from the rest.
  Index converged = 0;
  // Made from the eigenvalues of the window that have not converged.
  std::vector<ShiftPair> shifts{};
};

// These two replace `window` by adjoint(U) * window * U, and write the unitary U to
// `transformation`, which must hold zeros.

// Aggressive early deflation (Braman, Byers and Mathias, 2002), by the host's laqr2: takes all rows
// but the first to Schur form, and keeps the eigenvalues that are hardly coupled to that row.
Deflation deflate_early(const Lapack& lapack, const MatrixView& window,
                        const MatrixView& transformation);

// Takes the rows from `first` on, which must be split from all before them, to Schur form. Nothing
// counts as converged if the host's lahqr fails.
Deflation finish_separate_rows(const Lapack& lapack, const MatrixView& window, Index first,
                               const MatrixView& transformation);

// Shifts of the size of the window's subdiagonal. They end the cycles in which the usual shifts
// make no progress, as on a permutation matrix.
std::vector<ShiftPair> exceptional_shifts(const MatrixView& window);

// Column j of a `band` holds the elements (j - 1, j), (j, j) and (j + 1, j) of a Hessenberg matrix.
// This tells whether element (row, row - 1) may be set to zero, by the test of Ahues and Tisseur
// that LAPACK uses too. It keeps the small eigenvalues of a graded matrix accurate.
bool is_negligible_subdiagonal(const MatrixView& band, Index row);

}  // namespace offblas
