#pragma once

#include "host/reference/factor_residual.hpp"
#include "workload/case_arguments.hpp"
#include "workload/peer_library.hpp"
#include "workload/probing.hpp"

namespace offblas {

// The data of a Case: fills its matrices with random values, calls its routine on them in any
// library, and checks the result. A checked call is `call` and then `check`, on operands that are
// new or have had a `refresh`.
class Operands {
 public:
  explicit Operands(Case described);

  const Case& shape() const { return arguments_.shape; }
  Problem problem(Index item = 0) const;                    // For a BLAS case.
  Factors factors() const { return arguments_.factors(); }  // For a factorisation.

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
  void call_cblas_gemm(void* library) const;
  void check_item(Index item) const;

  CaseArguments arguments_;
  std::uint64_t seed_ = 0;

  // For a BLAS case.
  Vector probe_;                // The check's vector of random signs.
  std::vector<Vector> before_;  // Each item's C times the probe, before the call.

  std::optional<FactorResidual> residual_;  // For a factorisation.
};

}  // namespace offblas
