#pragma once

#include "routines/condensed/remembered_signs.hpp"
#include "routines/svd/gebrd.hpp"

namespace offblas {

// A tall matrix as U diag(values) transpose(W), and what must hold of that. So W is the conjugate
// of LAPACK's V, and a wide matrix needs nothing but its transpose.
struct DeviceSvd {
  // Either side's vectors need the other's for their check.
  struct Job {
    Index u_columns = 0;  // None, those of the matrix, or all.
    bool has_qr_first = false;
    bool is_compact = false;  // `u` is to be that of the QR's R.
    bool is_wide = false;     // The caller's matrix is the transpose, and the host reduces that.
    HostDriver driver{};

    // The host's share in a matrix of this shape. Its method spends so many times the order squared
    // on each vector of the bidiagonal matrix.
    std::array<Work, 3> work(const MatrixView& a, double flops_per_vector) const;
  };

  // Uploads the matrix, which has at least two columns.
  static DeviceSvd of(Stream& stream, const MatrixView& a, const Job& job);

  // If there are vectors, this must follow their seals.
  void probe_vectors(Stream& stream);

  Verdict judge(const Stream& stream) const {
    return values.empty() ? without_values : stream.judge(equations);
  }

  // For the equation that ties the matrix to its factors, once the values are known.
  Tolerance residual_tolerance() const {
    return {.measure = Tolerance::Measure::unitary_residual,
            .norm = values.front(),
            .order = input.matrix.rows};
  }

  Job job;
  Probed input;
  std::vector<Equation> equations;  // The first says that the matrix has arrived.
  double factor = 1;                // The values are those of the matrix times this power of two.
  std::vector<double> values{};     // None if the matrix is for the host.
  std::optional<DeviceReflectors> qr{};
  DeviceMatrix u{}, w{};
  DeviceMatrix spare{};  // A square that nothing needs any more, if there are vectors.
  bool nearly_splits = false;
  Verdict without_values = Verdict::unusual;  // Why the matrix is for the host.
};

// This algorithm serves gesdd and gesvd, but leaves them the matrices on which their own methods
// are more accurate.
struct Svd : AtomicAlgorithm {
  static constexpr ProgramId kOwnProgram = ProgramId::reductions;
  static constexpr const char* kHostRoutines = "real_lasdq real_lartg";  // For their signs.

  struct Results {
    DeviceSvd svd;
    std::vector<SealedFor> vectors{};
  };

  DeviceSvd::Job job() const;
  std::array<Work, 3> work() const { return job().work(a, flops_per_vector); }
  Results run(Stream& stream) const;
  static Verdict check(Stream& stream, Results& results) { return results.svd.judge(stream); }
  void write(Commit& commit, const Results& results) const;

  void use_host(const Lapack& lapack) { driver.lapack = &lapack; }
  bool has_vectors() const { return u || w; }

  // Once the call has succeeded, on either side.
  SpectralResult result() const;

  MatrixView a;                    // Tall.
  void* s;                         // Reals.
  std::optional<MatrixView> u, w;  // Either may lie in `a`.
  bool is_wide;                    // `a` is the transpose of the caller's matrix.
  double qr_first_from = 0;        // The host's ratio of rows to columns. The signs depend on it.
  double flops_per_vector = 0;
  HostDriver driver{};
};

}  // namespace offblas
