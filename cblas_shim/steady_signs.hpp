#pragma once

#include <concepts>
#include <functional>

#include "problem/decoding.hpp"
#include "routines/condensed/remembered_signs.hpp"

namespace offblas {

// An algorithm whose vectors have signs that depend on where it runs.
template <class Algorithm>
concept HasFreeSigns = requires(const Algorithm& algorithm) {
  { algorithm.has_vectors() } -> std::same_as<bool>;
  { algorithm.result() } -> std::same_as<SpectralResult>;
};

// Stands around one valid LAPACK call, and gives its vectors the signs of an identical earlier call
// in this process. It does nothing for a routine without such vectors. The host's xerbla may leave
// the call by longjmp, so this needs no destructor.
class SteadySigns {
 public:
  // Before the call, which may overwrite the matrix.
  template <class Algorithm>
  SteadySigns(std::size_t routine, const Decoding& call, const Algorithm& algorithm) {
    if constexpr (HasFreeSigns<Algorithm>) {
      if (call.handling == Handling::anywhere && algorithm.has_vectors())
        take_fingerprint(routine, call.leading, algorithm.a);
    }
  }

  // After the call, which has returned this `info`.
  template <class Algorithm>
  void settle(const Algorithm& algorithm, Index info) const {
    if constexpr (HasFreeSigns<Algorithm>) {
      if (fingerprint_ && info == 0) note_or_match([&] { return algorithm.result(); });
    }
  }

 private:
  void take_fingerprint(std::size_t routine, const LeadingArguments& arguments,
                        const MatrixView& matrix) noexcept;
  void note_or_match(const std::function<SpectralResult()>& result) const noexcept;

  std::optional<RememberedSigns::Fingerprint> fingerprint_;
};

}  // namespace offblas
