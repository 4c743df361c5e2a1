#pragma once

#include "routines/condensed/remembered_signs.hpp"
#include "routines/symmetric_eigen/sytrd.hpp"

namespace offblas {

// The eigenvalues of a Hermitian matrix that is in device memory, its eigenvectors if they are
// wanted, and the equations that verify them.
struct DeviceEigenpairs {
  struct Job {
    bool has_vectors;
    HostDriver driver;
    // The caller's absolute tolerance for the eigenvalues of the unscaled matrix. A value that is
    // not positive asks for no extra accuracy.
    double abstol;
    // The ascending positions of the eigenvalues that the caller may get. The others, and their
    // vectors, need not be right.
    Range wanted;
  };

  // Computes the eigenvalues of factor * a. The eigenvectors, if wanted, overwrite `a`. `product`
  // is `a` times the random vectors `probes`, for the check. `room` is a scratch matrix of the size
  // of `a`.
  static DeviceEigenpairs of(Stream& stream, double factor, const DeviceMatrix& a,
                             const DeviceMatrix& probes, const DeviceMatrix& product,
                             const DeviceMatrix& room, const Job& job);

  // Emits the equations that verify the eigenvectors. Call it only after the checksums of the
  // output have been taken (Stream::seal), so that the data that passes the check is the data that
  // is downloaded.
  void probe_vectors(Stream& stream);

  // The columns of `all` that belong to the wanted eigenvalues.
  DeviceMatrix wanted_of(const DeviceMatrix& all) const { return all.col_range(wanted); }

  // The 2-norm of the scaled matrix, which is its largest eigenvalue in magnitude.
  double norm() const { return std::max(-values.front(), values.back()); }

  // The power of two by which the matrix was scaled. `values` are multiplied by it too.
  double factor = 1;
  // The eigenvalues in ascending order. Empty if the call must go to the host.
  std::vector<double> values{};
  Range wanted{};  // Only these of `values`, and these columns of `vectors`, are computed.
  // `product` is the scaled matrix times the random vectors `probes`.
  DeviceMatrix vectors{}, probes{}, product{};
  // Random vectors with an element for each wanted eigenvector.
  DeviceMatrix probes_of_wanted{};
  // Only for a subset of the eigenvectors: their product with those random vectors, as it was when
  // their transformation by Q was checked.
  std::optional<DeviceMatrix> checked_product{};
  std::vector<Equation> equations{};
  // Whether the tridiagonal matrix had a tiny off-diagonal element, which widens a tolerance.
  bool nearly_splits = false;
  // The reason why the call goes to the host, if `values` is empty.
  Verdict fallback_verdict = Verdict::unusual;
};

// LAPACK's syev, syevd, syevx and syevr, and their Hermitian forms: the eigenvalues of a matrix,
// and its eigenvectors if they are wanted. The device uses divide and conquer for all of these
// drivers, or inverse iteration for a few vectors, and leaves to the host any matrix on which the
// called driver's own method is more accurate.
struct Eigenproblem : AtomicAlgorithm {
  static constexpr ProgramId kOwnProgram = ProgramId::reductions;
  // The host's steqr is called only to learn which signs LAPACK would give the eigenvectors.
  static constexpr const char* kHostRoutines = "real_steqr";

  // Which eigenvalues the caller wants: those whose zero-based positions in ascending order are in
  // `indices`, and whose values are above `lower` and at most `upper`.
  struct Selection {
    Range indices;
    double lower = -HUGE_VAL, upper = HUGE_VAL;
  };

  struct Results {
    // Verifies that the matrix was uploaded intact.
    Equation upload;
    DeviceEigenpairs pairs{};
    // The positions, in ascending order, of the eigenvalues that the caller gets.
    Range selected{};
    Sealed vectors{};
    // A host copy of the input matrix, made if the eigenvectors overwrite it. The copy is put back
    // if the device fails during the download.
    std::shared_ptr<Backup> matrix{};
  };

  std::array<Work, 2> work() const;
  Results run(Stream& stream) const;
  Verdict check(Stream& stream, Results& results) const;
  void write(Commit& commit, const Results& results) const;

  // The positions, in ascending order, of the eigenvalues that the caller's selection asks for.
  Range select(Stream& stream, const DeviceEigenpairs& pairs) const;
  // Takes the checksums of the `selected` columns of all eigenvectors, for their download.
  Sealed seal_selected(Stream& stream, const DeviceMatrix& vectors, Range selected) const;

  void use_host(const Lapack& lapack) { driver.lapack = &lapack; }
  bool has_vectors() const { return z.has_value(); }
  DeviceEigenpairs::Job job() const { return {has_vectors(), driver, abstol, selection.indices}; }

  // Describes the outputs in the caller's memory, after the call has succeeded on the device or on
  // the host.
  SpectralResult result() const;

  MatrixView a;
  // The caller's real array that receives the eigenvalues.
  In w;
  // Where the caller wants the eigenvectors, if at all. It may be the memory of `a`.
  std::optional<MatrixView> z;
  Selection selection{{0, a.rows}};

  // The integer outputs that only some drivers have, each null otherwise: `m`, the number of
  // eigenvalues found; `isuppz`, the range of nonzero rows of each eigenvector; and `ifail`, the
  // eigenvectors that have not converged.
  Integers count{}, supports{}, failures{};

  HostDriver driver{};
  double abstol = 0;
};

}  // namespace offblas
