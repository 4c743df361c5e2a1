#pragma once

#include "workload/case.hpp"
#include "workload/probing.hpp"

namespace offblas {

// A case of eigenvalues, singular values or least squares by the SVD, with its operands.
class SpectralCall {
 public:
  // For a family of Case, or nothing if it is none of these.
  struct Flags {
    const char *by_default, *allowed;
  };
  static std::optional<Flags> flags_of(const std::string& family, Precision precision);

  // Without operands it can be planned, but not run.
  SpectralCall(Case shape, bool has_operands);
  SpectralCall(const SpectralCall&) = delete;
  SpectralCall& operator=(const SpectralCall&) = delete;

  std::unique_ptr<Routine> routine() const;
  void refresh(std::uint64_t seed);
  void call(void* library) const;

  // Throws if the result is wrong. Returns its residual, in roundings.
  double check() const;

 private:
  enum Operand : std::uint8_t {
    a,
    b,
    old_a,
    old_b,
    left,
    right,
    values,
    beside,
    taus,
    work,
    rwork,
    iwork,
    kOperands
  };

  // The addresses that Fortran takes, without `info`. The real form of a driver has no `rwork`.
  std::vector<const void*> arguments(bool has_rwork, const Index* room_size = nullptr) const;
  double residual_of_norm() const;
  double residual_of_vectors() const;

  Case shape_;
  std::string family_;  // By its real name.
  std::array<MatrixView, kOperands> views_{};
  std::vector<std::unique_ptr<void, decltype(&std::free)>> storage_;
  mutable Index count_ = 0, info_ = 0;
};

}  // namespace offblas
