#pragma once

#include <deque>
#include <mutex>
#include <vector>

#include "problem/arguments.hpp"
#include "problem/matrix_view.hpp"

namespace offblas {

// What an eigensolver or an SVD has left in the caller's memory.
struct SpectralResult {
  const void* values;  // Reals.
  Index count;
  std::vector<MatrixView>
      vectors;                // A column for each value. An SVD's two sides share their signs.
  double typical_length = 1;  // Of a vector.
};

// Gives identical calls in one process the same signs, wherever each has run.
//
// The sign of an eigenvector or a singular vector is arbitrary, and from LAPACK's QR iteration it
// depends on rounding errors, so the device cannot find the host's. Yet a program that repeats a
// decomposition, say for a seeded draw, expects the same answer. So the first call's result stays
// as it is, one large component of each vector is noted, and later results are negated to match.
class RememberedSigns {
 public:
  using Fingerprint = std::uint64_t;

  // Of a call that has not begun, from its flags, its sizes and a sample of its matrix.
  static Fingerprint fingerprint_of(std::size_t routine, const LeadingArguments& arguments,
                                    const MatrixView& matrix);

  // Notes the signs of a result, or changes them to those of an identical earlier call if
  // `may_negate`. Throws std::bad_alloc.
  void note_or_match(Fingerprint fingerprint, const SpectralResult& result, bool may_negate);

 private:
  // The oldest calls are forgotten beyond these limits, which come to about 10 MB.
  static constexpr std::size_t kMostCalls = 4096, kMostVectors = 1 << 20;

  // A component that is far above its rounding error, and its angle in the complex plane.
  struct Anchor {
    std::int32_t row;
    float angle;
  };
  struct Call {
    Fingerprint fingerprint;
    std::vector<double> some_values;  // They tell apart matrices whose samples are the same.
    std::vector<Anchor> anchors;      // One for each vector.
  };

  static std::vector<Anchor> anchors_of(const SpectralResult& result);
  static void match(const std::vector<Anchor>& anchors, const SpectralResult& result);

  std::mutex mutex_;
  std::deque<Call> calls_;
  std::size_t vectors_ = 0;
};

}  // namespace offblas
