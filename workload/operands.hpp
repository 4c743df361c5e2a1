#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "host/reference/factor_residual.hpp"
#include "workload/spectral_call.hpp"

namespace offblas {

// A case's matrices, in memory from plain malloc.
class Operands {
 public:
  explicit Operands(Case shape);

  const Case& shape() const { return case_; }
  Problem problem(Index item = 0) const;  // Of a BLAS routine.
  const Factors& factors() const { return factors_; }

  // The first item, for a device session to solve.
  std::unique_ptr<Routine> routine() const;

  // Gives every matrix new random values, so that nothing can be reused from the last call.
  void refresh();

  // New values for the result alone, after which there is nothing to check.
  void refresh_result();

  // The first item's call, column-major, with nothing left to look up.
  std::function<void()> prepared_call(void* library) const;

  // Calls the case's routine in a library. Row-major cases use CBLAS where it exists. A batch is
  // one call in offblas, and a loop in the peers.
  void call(void* library, bool takes_batches) const;

  // Throws unless the result, times a random vector, agrees with the inputs times that vector. That
  // covers every element at a small share of the cost of a product. Returns the residual of a
  // factorisation, in roundings.
  std::optional<double> check() const;

 private:
  std::array<void*, 3> addresses(Index item) const;
  Index elements(std::size_t operand) const;
  void strengthen_diagonal() const;
  void check_item(Index item) const;
  void* allocate(Index bytes);

  Case case_;
  std::unique_ptr<SpectralCall> spectral_;  // It has its own operands.
  std::vector<std::unique_ptr<void, decltype(&std::free)>> storage_;
  std::uint64_t seed_ = 0;
  Vector probe_;
  std::vector<Vector> before_;  // Each item's C times the probe, before the call.
  Factors factors_;
  MatrixView work_;
  std::optional<FactorResidual> residual_;
};

}  // namespace offblas
