#pragma once

#include "problem/factorisation.hpp"
#include "workload/case.hpp"

namespace offblas {

// The arguments of a Case's routine: memory for its arrays, and the addresses that a Fortran call
// takes. The memory comes from plain malloc, as an ordinary program's does, and is uninitialised.
class CaseArguments {
 public:
  // Without memory nothing is allocated, and `routine` can be planned but not run.
  CaseArguments(Case described, bool has_memory);
  CaseArguments(const CaseArguments&) = delete;
  CaseArguments& operator=(const CaseArguments&) = delete;

  // Where A, B and C of one item of the batch begin.
  std::array<void*, 3> matrices(Index item) const;

  // The Fortran arguments of one item of the batch. They point into this object.
  std::vector<In> addresses(Index item) const;

  Factors factors() const;                   // For a factorisation.
  std::unique_ptr<Routine> routine() const;  // For a LAPACK case.

  const Case shape;
  // The arrays as they lie in memory: column-major, with the items of a batch side by side. Those
  // that the routine lacks are empty. BLAS and the factorisations overwrite c. A spectral routine
  // overwrites a, and b if it has one: sygv's definite matrix, or gelsd's right-hand side.
  MatrixView a, b, c;
  MatrixView old_a, old_b;  // Copies of a spectral routine's inputs, for its check.
  MatrixView left;          // U of an SVD, or the eigenvectors of syevx and syevr.
  MatrixView right;         // The adjoint of V of an SVD, or the eigenvectors of geev.
  MatrixView values, off_diagonal, taus, work, rwork, iwork;
  alignas(16) Scalar alpha, beta;  // NVBLAS reads these as CUDA's aligned complex type.
  mutable Index found = 0;         // An output: the number of eigenvalues found, or gelsd's rank.
  mutable Index info = 0;

 private:
  MatrixView allocate(Precision precision, Index rows, Index cols = 1);
  void allocate_spectral();
  std::vector<In> follow_signature() const;

  bool has_memory_;
  std::vector<std::unique_ptr<void, decltype(&std::free)>> storage_;
  std::vector<In> first_addresses_;  // The Fortran arguments of the batch's first item.
};

}  // namespace offblas
