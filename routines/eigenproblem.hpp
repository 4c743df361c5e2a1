#pragma once

#include "offload/device_blas/lapack_routine.hpp"
#include "routines/stedc.hpp"
#include "routines/sytrd.hpp"

namespace offblas {

// The eigenvalues of a symmetric or Hermitian matrix, and their vectors if those are wanted.
// LAPACK's drivers differ in their methods, but promise the same, so this one serves them all.
struct Eigenproblem {
  // After a fault the host begins anew.
  static constexpr const char* kHostRoutines = "";

  // Those of the ascending eigenvalues that have these indices, and lie above `lower` and up to
  // `upper`.
  struct Selection {
    Range indices;
    double lower = -HUGE_VAL, upper = HUGE_VAL;
  };

  struct Results {
    Equation upload;
    double factor = 1;  // The device has the matrix times this power of two, and so do the values.
    std::vector<double> values{};  // None if the matrix is for the host.
    Range selected{};

    // In the basis that the device has found, the matrix is `reduced`. These are the probes and
    // their product with the matrix, in that basis.
    Tridiagonal reduced{};
    DeviceMatrix coordinates{}, product{};

    // With vectors. They take the coordinates back to the probes if they are orthogonal.
    Sealed vectors{};
    DeviceMatrix probes{}, restored{};
  };

  std::array<Work, 2> work() const;
  Results run(Stream& stream) const;
  Verdict check(Verifier& verifier, Results& results) const;
  void write(Commit& commit, const Results& results) const;
  static Index finish(const Progress& /*progress*/, const HostBlas& /*host*/) { return 0; }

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
