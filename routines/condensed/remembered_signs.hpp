#pragma once

#include <deque>
#include <mutex>
#include <vector>

#include "problem/arguments.hpp"
#include "problem/matrix_view.hpp"

namespace offblas {

// Describes the values and vectors that an eigensolver or an SVD has left in the caller's memory.
struct SpectralResult {
  // The caller's array of `count` eigenvalues or singular values, which are floats or doubles.
  const void* values;
  Index count;

  // The matrices of vectors, with one column for each value. An SVD may have two, whose matching
  // columns must be negated together.
  std::vector<MatrixView> vectors;
  // The approximate 2-norm of a vector. It differs from 1 only for a generalised eigenproblem.
  double typical_length = 1;
};

// Makes identical calls within one process return vectors with the same signs, whether each call
// has run on the device or on the host.
//
// The sign of an eigenvector or a singular vector is arbitrary, and with LAPACK's QR iteration it
// depends on rounding errors, so the device cannot predict the host's. Yet a program that repeats a
// decomposition, for example to draw seeded random samples, expects the same answer. So the first
// call's result is left as it is, one large component of each vector is recorded, and the vectors
// of later identical calls are negated where they disagree with the record.
class RememberedSigns {
 public:
  using Fingerprint = std::uint64_t;

  // Hashes a call's routine, flags and sizes, and a sample of its matrix. The hash must be taken
  // before the call runs, since the call may overwrite the matrix.
  static Fingerprint fingerprint_of(std::size_t routine, const LeadingArguments& arguments,
                                    const MatrixView& matrix);

  // Records the signs of `result` if no identical call is remembered. Otherwise, if `may_negate`,
  // negates vectors of `result` in place to match the earlier call. Throws std::bad_alloc.
  void note_or_match(Fingerprint fingerprint, const SpectralResult& result, bool may_negate);

 private:
  // The oldest calls are forgotten when more calls or more vectors than this are remembered, which
  // limits the records to about 10 MB.
  static constexpr std::size_t kMostCalls = 4096, kMostVectors = 1 << 20;

  // Records one vector's sign: the row of a component that is far larger than its rounding error,
  // and that component's angle in the complex plane, in radians (0 or pi if it is real).
  struct Anchor {
    std::int32_t row;
    float angle;
  };
  // The record of one earlier call.
  struct Call {
    Fingerprint fingerprint;
    // A sample of the eigenvalues or singular values, which tells apart different matrices that
    // have the same fingerprint.
    std::vector<double> some_values;
    std::vector<Anchor> anchors;  // One for each vector.
  };

  static std::vector<Anchor> anchors_of(const SpectralResult& result);
  // Negates each vector of `result` whose component at the anchor's row points the opposite way.
  static void match(const std::vector<Anchor>& anchors, const SpectralResult& result);

  std::mutex mutex_;
  std::deque<Call> calls_;
  // The total number of anchors in `calls_`.
  std::size_t vectors_ = 0;
};

}  // namespace offblas
