#pragma once

#include "routines/condensed/remembered_signs.hpp"
#include "routines/symmetric_eigen/sytrd.hpp"

namespace offblas {

// The eigenvalues of a Hermitian matrix on the device, and what must hold of them.
struct DeviceEigenpairs {
  struct Job {
    bool has_vectors;
    HostDriver driver;
    double abstol;  // The caller's, for the matrix as it came. If not positive it asks for nothing.
  };

  // The vectors, if wanted, take the place of `a`, whose product with the probes is given. It
  // spoils `room`, which is as large.
  static DeviceEigenpairs of(Stream& stream, double factor, const DeviceMatrix& a,
                             const DeviceMatrix& probes, const DeviceMatrix& product,
                             const DeviceMatrix& room, const Job& job);

  // If there are vectors, this must follow their seal.
  void probe_vectors(Stream& stream);

  double norm() const { return std::max(-values.front(), values.back()); }

  double factor = 1;             // The values are those of the matrix times this power of two.
  std::vector<double> values{};  // None if the matrix is for the host.
  DeviceMatrix vectors{}, probes{}, product{};
  std::vector<Equation> equations{};
  bool nearly_splits = false;
  Verdict without_values = Verdict::unusual;  // Why the matrix is for the host.
};

// The eigenvalues of a symmetric or Hermitian matrix, and their vectors if those are wanted.
// This one algorithm serves all of LAPACK's drivers, but leaves them the matrices on which their
// own methods are more accurate.
struct Eigenproblem : AtomicAlgorithm {
  static constexpr ProgramId kOwnProgram = ProgramId::reductions;
  static constexpr const char* kHostRoutines = "real_steqr";  // For its signs.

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
  Verdict check(Stream& stream, Results& results) const;
  void write(Commit& commit, const Results& results) const;

  void use_host(const Lapack& lapack) { driver.lapack = &lapack; }
  bool has_vectors() const { return z.has_value(); }
  DeviceEigenpairs::Job job() const { return {has_vectors(), driver, abstol}; }

  // Once the call has succeeded, on either side.
  SpectralResult result() const;

  MatrixView a;
  void* w;                      // Reals.
  std::optional<MatrixView> z;  // It may be `a`.
  Selection selection{{0, a.rows}};

  // Integers that some drivers give: how many were found, where each vector is not zero, and which
  // have failed.
  Integers count{}, supports{}, failures{};

  HostDriver driver{};
  double abstol = 0;
};

}  // namespace offblas
