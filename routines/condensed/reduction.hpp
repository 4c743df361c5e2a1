#pragma once

#include "offload/device_blas/lapack_routine.hpp"
#include "routines/condensed/uniformity.hpp"
#include "routines/qr/reflectors.hpp"

namespace offblas {

// A result on the device whose checksums have been taken ("sealed"), and the place in the caller's
// memory to which it will be downloaded.
struct SealedOutput {
  Sealed from;
  MatrixView to;

  // Seals `result` for a download into `to`. If `to` is row-major both are transposed, so that the
  // download follows the order of the caller's memory, which is fastest.
  static SealedOutput place(Stream& stream, const DeviceMatrix& result, const MatrixView& to) {
    return to.row_stride == 1 ? SealedOutput{stream.seal(result), to}
                              : SealedOutput{stream.seal(result.transposed()), to.transposed()};
  }
};

// What sytrd or gebrd has computed on the device: a tridiagonal or bidiagonal matrix, the
// Householder reflectors that lead to it, and the equations that verify both.
struct Reduction {
  std::vector<Equation> equations;

  // The power of two by which the input was scaled. Empty if the input cannot be scaled safely, in
  // which case the host computes the call.
  std::optional<double> factor;
  Uniformity uniformity{};
  // The matrix of reflectors, in the layout in which LAPACK leaves them in the caller's matrix.
  SealedOutput stored{};
  Condensed condensed{};
  // The values of 1 / conj(tau): one vector for sytrd, and one for each side for gebrd.
  std::vector<HostMatrix> inverse_taus{};

  Verdict judge(const Stream& stream) const {
    if (!factor) return Verdict::unusual;
    return uniformity.has_underflowed(condensed.column_lengths()) ? Verdict::delicate
                                                                  : stream.judge(equations);
  }

  // Writes the outputs into the caller's memory: the diagonal `d`, the off-diagonal `e`, one tau
  // array for each sequence of reflectors, and the matrix of reflectors.
  void write(Commit& commit, In d, In e, std::span<const MatrixView> taus) const {
    commit.store([&] {
      store_reals(condensed.diagonal, factor.value_or(1), condensed.precision, d);
      store_reals(condensed.off_diagonal, factor.value_or(1), condensed.precision, e);
      for (std::size_t side = 0; side < taus.size(); ++side)
        store_tau(inverse_taus[side], taus[side]);
    });
    commit.overwrite_atomically(stored.from, stored.to);
  }
};

}  // namespace offblas
