#pragma once

#include "routines/sytrd.hpp"

namespace offblas {

// The eigenvalues of a Hermitian matrix on the device, and what must hold of them.
struct DeviceEigenpairs {
  // The vectors, if wanted, take the place of `a`, whose product with the probes is given. It
  // spoils `room`, which is as large.
  static DeviceEigenpairs of(Stream& stream, double factor, const DeviceMatrix& a,
                             const DeviceMatrix& probes, const DeviceMatrix& product,
                             const DeviceMatrix& room, bool has_vectors);

  // If there are vectors, this must follow their seal.
  void probe_vectors(Stream& stream);

  double norm() const { return std::max(-values.front(), values.back()); }
  Verdict judge(Verifier& verifier) const;

  double factor = 1;             // The values are those of the matrix times this power of two.
  std::vector<double> values{};  // None if the matrix is for the host.
  DeviceMatrix vectors{}, probes{}, product{};
  Equation residual{};
  std::optional<Equation> merged{}, orthogonality{};  // Before and after the back-transformation.
  bool nearly_splits = false;
};

// The eigenvalues of a symmetric or Hermitian matrix, and their vectors if those are wanted.
// LAPACK's drivers differ in their methods, but promise the same, so this one serves them all.
struct Eigenproblem : AtomicAlgorithm {
  // Those of the ascending eigenvalues that have these indices, and lie above `lower` and up to
  // `upper`.
  struct Selection {
    Range indices;
    double lower = -HUGE_VAL, upper = HUGE_VAL;
  };

  struct Results {
    Equation upload;
    DeviceEigenpairs pairs{};
    Range selected{};
    Sealed vectors{};
    std::shared_ptr<Backup> matrix{};  // If they overwrite it.
  };

  std::array<Work, 2> work() const;
  Results run(Stream& stream) const;
  Verdict check(Verifier& verifier, Results& results) const;
  void write(Commit& commit, const Results& results) const;

  MatrixView a;
  void* w;                      // Reals.
  std::optional<MatrixView> z;  // It may be `a`.
  Selection selection{{0, a.rows}};

  // Integers that some drivers give: how many were found, where each vector is not zero, and which
  // have failed.
  Integers count{}, supports{}, failures{};

  // What the host's method spends on a vector, in multiples of the order squared.
  double flops_per_vector = 10.0 / 3;
};

}  // namespace offblas
