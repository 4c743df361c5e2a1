#pragma once

#include "routines/condensed/remembered_signs.hpp"
#include "routines/svd/gebrd.hpp"

namespace offblas {

// The SVD of a tall matrix on the device, as U * diag(values) * transpose(W), with the equations
// that verify it. W is the conjugate of LAPACK's V. With that convention a wide matrix is handled
// by decomposing its transpose, without any conjugation.
struct DeviceSvd {
  // Says what to compute. U and W are computed either both or not at all, because the vectors of
  // each side are needed to check those of the other.
  struct Job {
    // How many columns of U to compute: 0 for no vectors, the matrix's column count for the thin
    // SVD, or its row count for the full one.
    Index u_columns = 0;
    // Whether to begin with a QR factorisation and reduce only its R, as LAPACK does for a very
    // tall matrix.
    bool has_qr_first = false;
    // Whether `u` is to stay the small U of the triangle R, instead of being multiplied by the Q of
    // the initial QR factorisation.
    bool is_compact = false;
    // Whether the caller's matrix is wide, and so the transpose of the one decomposed here. The
    // host's LAPACK would reduce the wide matrix, which affects the signs of the vectors.
    bool is_wide = false;
    HostDriver driver{};

    // The work that the host's LAPACK would do for a matrix of the shape of `a`: the bidiagonal
    // reduction, the initial QR and the vectors. Its method spends flops_per_vector * n * n flops
    // on each vector of the bidiagonal matrix of order n.
    std::array<Work, 3> work(const MatrixView& a, double flops_per_vector) const;
  };

  // Uploads the tall matrix `a`, which must have at least two columns, and computes its SVD.
  static DeviceSvd of(Stream& stream, const MatrixView& a, const Job& job);

  // Emits the equations that verify U and W: both are orthonormal, and they reproduce the matrix.
  // Call it only after the checksums of the outputs have been taken (Stream::seal), so that the
  // data that passes the check is the data that is downloaded.
  void probe_vectors(Stream& stream);

  Verdict judge(const Stream& stream) const {
    return values.empty() ? fallback_verdict : stream.judge(equations);
  }

  // The tolerance for checking that the matrix equals the product of its factors. It needs the
  // largest singular value, so `values` must not be empty.
  Tolerance residual_tolerance() const {
    return {.measure = Tolerance::Measure::unitary_residual,
            .norm = values.front(),
            .order = input.matrix.rows};
  }

  Job job;
  Probed input;
  // The first equation verifies that the matrix was uploaded intact.
  std::vector<Equation> equations;
  // The power of two by which the matrix was scaled. `values` are multiplied by it too.
  double factor = 1;
  // The singular values in descending order. Empty if the call must go to the host.
  std::vector<double> values{};
  // The reflectors of the initial QR factorisation, if there was one.
  std::optional<DeviceReflectors> qr{};
  DeviceMatrix u{}, w{};
  // A square matrix of the order of W that is free for reuse. It is set only if there are vectors.
  DeviceMatrix scratch{};
  // Whether the bidiagonal matrix had a tiny off-diagonal element, which widens a tolerance.
  bool nearly_splits = false;
  // The reason why the call goes to the host, if `values` is empty.
  Verdict fallback_verdict = Verdict::unusual;
};

// LAPACK's gesdd and gesvd. The device uses divide and conquer for both, and leaves to the host any
// matrix on which the called driver's own method is more accurate.
struct Svd : AtomicAlgorithm {
  static constexpr ProgramId kOwnProgram = ProgramId::reductions;
  // The host's lasdq and lartg are called only to learn which signs LAPACK would give the vectors.
  static constexpr const char* kHostRoutines = "real_lasdq real_lartg";

  struct Results {
    DeviceSvd svd;
    std::vector<SealedOutput> vectors{};
  };

  DeviceSvd::Job job() const;
  std::array<Work, 3> work() const { return job().work(a, flops_per_vector); }
  Results run(Stream& stream) const;
  static Verdict check(Stream& stream, Results& results) { return results.svd.judge(stream); }
  void write(Commit& commit, const Results& results) const;

  void use_host(const Lapack& lapack) { driver.lapack = &lapack; }
  bool has_vectors() const { return u || w; }

  // Describes the outputs in the caller's memory, after the call has succeeded on the device or on
  // the host.
  SpectralResult result() const;

  // The caller's matrix, or its transpose if `is_wide`, so that `a` never has more columns than
  // rows.
  MatrixView a;
  // The caller's real array that receives the singular values.
  In s;

  // Where the caller wants the left and the right singular vectors of `a`, as columns. Either may
  // overwrite `a` itself.
  std::optional<MatrixView> u, w;
  // Whether the caller's matrix has fewer rows than columns.
  bool is_wide;

  // The ratio of rows to columns from which the host's driver begins with a QR factorisation. The
  // device uses the same ratio, because the signs of the vectors depend on that choice.
  double qr_first_ratio = 0;
  // The host's cost for each vector of a bidiagonal matrix of order n, in units of n * n flops.
  double flops_per_vector = 0;
  HostDriver driver{};
};

}  // namespace offblas
