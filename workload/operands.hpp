#pragma once

#include <memory>
#include <vector>

#include "host/reference/factor_residual.hpp"
#include "workload/spectral_call.hpp"

namespace offblas {

// The data of a Case: fills its matrices with random values, calls its routine on them in any
// library, and checks the result. The memory comes from plain malloc, as an ordinary program's
// does. A checked call is `refresh`, then `call`, then `check`.
class Operands {
 public:
  explicit Operands(Case shape);

  const Case& shape() const { return case_; }
  Problem problem(Index item = 0) const;               // For a BLAS case.
  const Factors& factors() const { return factors_; }  // For a factorisation.

  // The call as a Routine for a DeviceSession to solve. Of a batch, only the first item.
  std::unique_ptr<Routine> routine() const;

  // Gives every matrix new random values, so that nothing can be reused from the last call.
  void refresh();

  // Gives new values only to the matrix that the call overwrites. This is cheaper than `refresh`,
  // but the next call's result cannot be checked.
  void refresh_result();

  // The call of one item by its Fortran name, ready to be timed. It must not outlive this object.
  FortranCall prepared_call(void* library, Index item = 0) const;

  // Calls the case's routine in a library. A row-major case uses CBLAS if the library has it. A
  // batch is one call of ?gemm_batch_strided if the library `takes_batches`, and otherwise a loop.
  void call(void* library, bool takes_batches) const;

  // Throws unless the result, times a random vector, agrees with the inputs times that vector
  // (Freivalds's check). That covers every element at a small share of the cost of the call. For a
  // LAPACK case, returns the residual in unit roundoffs.
  std::optional<double> check() const;

 private:
  // An `operand` is 0, 1 or 2, for A, B or C.
  std::array<void*, 3> addresses(Index item) const;
  Index elements(std::size_t operand) const;
  Addresses fortran_arguments(Index item) const;
  void call_cblas_gemm(void* library) const;
  void check_item(Index item) const;
  void* allocate(Index bytes);

  Case case_;
  std::unique_ptr<SpectralCall> spectral_;  // If set, it holds all data, and the rest is unused.
  std::vector<std::unique_ptr<void, decltype(&std::free)>> storage_;  // A, B and C come first.
  std::array<Index, 3> leading_dimensions_{};
  alignas(16) Scalar alpha_, beta_;  // NVBLAS reads these as CUDA's aligned complex type.
  std::uint64_t seed_ = 0;

  // For a BLAS case.
  Vector probe_;                // The check's vector of random signs.
  std::vector<Vector> before_;  // Each item's C times the probe, before the call.

  // For a factorisation.
  Factors factors_;
  MatrixView work_;
  mutable Index info_ = 0;
  std::optional<FactorResidual> residual_;
};

}  // namespace offblas
