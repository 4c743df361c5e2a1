#pragma once

#include "offload/device_blas/lapack_routine.hpp"
#include "routines/condensed/uniformity.hpp"
#include "routines/qr/reflectors.hpp"

namespace offblas {

// A result, sealed in the order of the caller's memory, in which it comes down fastest.
struct SealedFor {
  Sealed from;
  MatrixView to;

  static SealedFor place(Stream& stream, const DeviceMatrix& result, const MatrixView& to) {
    return to.row_stride == 1 ? SealedFor{stream.seal(result), to}
                              : SealedFor{stream.seal(result.transposed()), to.transposed()};
  }
};

// The results of sytrd or gebrd: a condensed matrix, and the reflectors that lead to it.
struct Reduction {
  std::vector<Equation> equations;
  std::optional<double>
      factor;  // The power of two that scaled the matrix. None if it is for the host.
  Uniformity uniformity{};
  SealedFor stored{};  // The reflectors, as LAPACK leaves them in the caller's matrix.
  Condensed condensed{};
  std::vector<HostMatrix> inverse_taus{};

  Verdict judge(const Stream& stream) const {
    if (!factor) return Verdict::unusual;
    return uniformity.has_underflowed(condensed) ? Verdict::delicate : stream.judge(equations);
  }

  // Gives the caller the diagonal, the off-diagonal, a tau for each side, and the reflectors.
  void write(Commit& commit, void* d, void* e, std::span<const MatrixView> taus) const {
    commit.store([&] {
      store_reals(condensed.diagonal, factor.value_or(1), condensed.precision, d);
      store_reals(condensed.beside, factor.value_or(1), condensed.precision, e);
      for (std::size_t side = 0; side < taus.size(); ++side)
        store_tau(inverse_taus[side], taus[side]);
    });
    commit.overwrite_atomically(stored.from, stored.to);
  }
};

}  // namespace offblas
