#pragma once

#include <concepts>

#include "cblas_shim/process.hpp"
#include "problem/decoding.hpp"

namespace offblas {

// An algorithm that returns eigenvectors or singular vectors. Their signs are arbitrary, and may
// differ between the GPU and the host LAPACK.
template <class Algorithm>
concept HasFreeSigns = requires(const Algorithm& algorithm) {
  { algorithm.has_vectors() } -> std::same_as<bool>;
  { algorithm.result() } -> std::same_as<SpectralResult>;
};

// Makes repeated LAPACK calls agree on signs: it gives a call's eigenvectors or singular vectors
// the signs that an identical earlier call in this process returned. For other routines it does
// nothing. It must have no destructor, because the host's xerbla may leave the call by longjmp.
class SteadySigns {
 public:
  // Takes a fingerprint of the input. Construct this before the LAPACK call overwrites the matrix.
  template <class Algorithm>
  SteadySigns(std::size_t routine, const Decoding& call, const Algorithm& algorithm) {
    if constexpr (HasFreeSigns<Algorithm>) {
      if (call.handling == Handling::anywhere && algorithm.has_vectors() &&
          !is_too_small(algorithm))
        take_fingerprint(routine, call.leading, algorithm.a);
    }
  }

  // Call this after the LAPACK call has returned `info`. On success it records the vectors' signs,
  // or flips them to match an identical earlier call. Signs are flipped only once the process has
  // used a GPU, so that a process that never does gets the host LAPACK's results bit for bit.
  template <class Algorithm>
  void settle(const Algorithm& algorithm, Index info) const noexcept try {
    if constexpr (HasFreeSigns<Algorithm>) {
      if (!fingerprint_ || info != 0) return;
      const ThreadStateGuard guard;
      Process::get().remembered_signs().note_or_match(
          *fingerprint_, algorithm.result(), /*may_negate=*/Dispatcher::has_used_a_device());
    }
  } catch (const std::bad_alloc&) {
    // Out of memory. The result is still right, but its signs may differ from an earlier call's.
  }

 private:
  // A small call on a thin matrix always goes to the host LAPACK unless the device is forced, so
  // its signs cannot vary, and hashing its matrix could double its time.
  static bool is_too_small(const auto& algorithm) {
    return std::min(algorithm.a.rows, algorithm.a.cols) < kSmallestUsefulOrder &&
           plainly_for_host(algorithm.work(), Mode::automatic) &&
           Process::get().mode() != Mode::device;
  }

  void take_fingerprint(std::size_t routine, const LeadingArguments& arguments,
                        const MatrixView& matrix) noexcept try {
    const ThreadStateGuard guard;
    fingerprint_ = RememberedSigns::fingerprint_of(routine, arguments, matrix);
  } catch (const std::bad_alloc&) {
    // Out of memory. The result is still right, but its signs may differ from an earlier call's.
  }

  // A hash that identifies the call's input. It is empty if the signs are to be left alone.
  std::optional<RememberedSigns::Fingerprint> fingerprint_;
};

}  // namespace offblas
