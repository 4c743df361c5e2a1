#pragma once

#include "workload/case.hpp"
#include "workload/fortran_call.hpp"
#include "workload/probing.hpp"

namespace offblas {

// The operands and the check of a spectral Case: a symmetric eigensolver, an SVD, least squares by
// the SVD (gelsd), or a reduction to tridiagonal or bidiagonal form. Operands delegates to this.
class SpectralCall {
 public:
  // The flags that a family has if the case names none, and a regular expression of the valid ones.
  struct Flags {
    const char *by_default, *allowed;
  };

  // Returns nothing unless `family` is spectral and exists in this precision, as syevd does in the
  // real precisions and heevd in the complex ones.
  static std::optional<Flags> flags_of(const std::string& family, Precision precision);

  // Without operands nothing is allocated, and `routine` can be planned but not run.
  SpectralCall(Case shape, bool has_operands);
  SpectralCall(const SpectralCall&) = delete;
  SpectralCall& operator=(const SpectralCall&) = delete;

  std::unique_ptr<Routine> routine() const;
  void refresh(std::uint64_t seed);
  Addresses fortran_arguments() const;

  // Throws if the result is wrong. Returns its residual, in unit roundoffs.
  double check() const;

 private:
  enum Operand : std::uint8_t {
    a,
    b,      // sygv's definite matrix, or gelsd's right-hand side.
    old_a,  // Copies for the check, since the call overwrites a and b.
    old_b,
    left,   // U of an SVD, or the eigenvectors of syevx and syevr.
    right,  // The adjoint of V.
    values,
    off_diagonal,
    taus,
    work,  // The workspaces must come last.
    rwork,
    iwork,
    kOperands
  };

  // The arguments up to, but without, `info`. Only the complex form of a driver has `rwork`.
  // `workspace_size`, if given, is passed in place of each workspace's true size.
  Addresses arguments(bool has_rwork, const Index* workspace_size = nullptr) const;
  double residual_of_norm() const;
  double residual_of_vectors() const;

  Case shape_;
  std::string family_;  // The name of the real form, so syevd also stands for heevd.
  std::array<MatrixView, kOperands> views_{};
  std::vector<std::unique_ptr<void, decltype(&std::free)>> storage_;
  mutable Index count_ = 0;  // An output: the number of eigenvalues found, or gelsd's rank.
  mutable Index info_ = 0;
};

}  // namespace offblas
