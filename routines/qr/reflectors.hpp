#pragma once

#include "host/lapack.hpp"
#include "problem/decoding.hpp"
#include "routines/elimination/blocked_factorisation.hpp"

namespace offblas {

// An orthogonal or unitary matrix Q is stored as a product of Householder reflectors I - tau * v *
// adjoint(v), where each v is a column of a matrix V. An LQ factorisation is the QR of the
// transpose with each tau conjugated, so this one form serves both.

// The most real terms that are accumulated in one running sum when a matrix is projected onto
// Householder vectors (adjoint(V) * c). Longer sums would collect enough rounding error to make the
// residual of a QR factorisation larger than with the host's LAPACK.
inline constexpr Index kLongestProjection = 512;

// A sequence of Householder reflectors in device memory, which stands for their product Q.
struct DeviceReflectors {
  // The Householder vectors, one in each column below the diagonal. Their leading 1 is implied.
  DeviceMatrix v;
  // One row, with 1 / conj(tau) for each reflector.
  DeviceMatrix inverse_tau;

  // `longest_sum` is the most real terms in one running sum of adjoint(V) * V. The reductions to
  // tridiagonal and bidiagonal form lower it to kShortSum: some matrices of low rank give vectors
  // whose elements are all alike, and the rounding errors of a long sum then add up and make Q less
  // orthogonal.
  static constexpr Index kShortSum = 64;
  Index longest_sum = kLongestProjection;

  // Whether the rows of `v` correspond to the rows of c in reverse order, from the last to the
  // first, as for the reflectors of a QL factorisation.
  bool is_backward = false;

  // The most real terms in one running sum of adjoint(V) * c.
  Index longest_projection = kLongestProjection;

  DeviceReflectors conjugate() const {
    return {v.conjugate(), inverse_tau.conjugate(), longest_sum, is_backward, longest_projection};
  }

  // Shortens both kinds of sums if the reduced matrix is degenerate. `pivots` are the magnitudes of
  // the elements that the reflectors have left of their columns. If some are far below one rounding
  // error of the largest, their reflectors were built from the same rounding error again and again.
  // The terms of adjoint(V) * c are then all alike, and their errors add up.
  void shorten_sums_if_degenerate(const Magnitudes& pivots);

  // Downloads `inverse_tau`, uploads that copy again in its place, and returns the copy. Later
  // checks on the device then verify the very numbers that the host holds and gives to the caller.
  HostMatrix share_with_host(Stream& stream);

  // Builds and packs the block reflector for the reflectors `source`, as LAPACK's larft does.
  // `is_adjoint` says whether `larfb` will apply the block as a part of adjoint(Q) or of Q.
  BlockUpdate larft(Stream& stream, Range source, bool is_adjoint) const;

  // Computes c = Q * c, or c = adjoint(Q) * c. If c starts as an identity, `is_c_identity` saves
  // work: a block of reflectors then skips the columns before its own, which it would not change.
  void ormqr(Stream& stream, bool is_adjoint, const DeviceMatrix& c,
             bool is_c_identity = false) const;

  // Returns Q * product or adjoint(Q) * product, for the check of a result. `product` is a matrix
  // times the random probe vectors, and is padded with zero rows if it is shorter than Q. The
  // reflectors are packed afresh, so that a fault in the work being checked cannot recur in its
  // check.
  DeviceMatrix reflected(Stream& stream, bool is_adjoint, const DeviceMatrix& product) const;
};

// Converts the device's values of 1 / conj(tau) back to tau, and stores those in the caller's
// `tau`.
void store_tau(const MatrixView& inverse_tau, const MatrixView& tau);

// Applies a block reflector from `larft` to `columns`, as LAPACK's larfb does. `columns` must have
// all the rows of the matrix. `longest_sum` limits the real terms in one running sum.
void larfb(Stream& stream, const BlockUpdate& update, bool is_adjoint, const DeviceMatrix& columns,
           Index longest_sum = kLongestProjection);

// The caller's Householder reflectors after their upload, with what is needed to verify that they
// have arrived intact.
struct UploadedReflectors {
  Probed v;
  DeviceReflectors on_device;
  // The host's copy of `on_device.inverse_tau`.
  HostMatrix sent;
};

// The result of multiplying a matrix by Q on the device, and the data that verifies the result.
struct Reflection {
  Sealed result;
  // The last equation verifies the product with Q, and the earlier ones verify the uploads.
  std::vector<Equation> equations;
  // The matrix times the random probe vectors, from before Q was applied.
  Future before;
  // The values of 1 / conj(tau) as the device has them, and as the host has sent them.
  Future arrived_inverse_tau;
  HostMatrix sent_inverse_tau;

  // Takes the checksums of `result`, and emits the check that result * probes = op(Q) * before.
  static Reflection of(Stream& stream, const UploadedReflectors& q, bool is_adjoint,
                       const DeviceMatrix& result, const DeviceMatrix& probes,
                       const DeviceMatrix& before);
  Verdict judge(const Stream& stream) const;
};

// A sequence of Householder reflectors in the caller's memory, viewed in the form of a QR: one
// vector in each column of `v`, even if the caller stores them in rows (`is_lq`).
struct HostReflectors {
  MatrixView v, tau;
  bool is_lq = false;

  // Whether the reflectors are those of a QL factorisation. `v` is then square, and holds the
  // vectors above its diagonal.
  bool is_ql = false;

  // Views the reflectors in the first `count` columns of `a`, or in its first `count` rows if
  // `is_lq`.
  static HostReflectors decode(const Decoding& call, const MatrixView& a, Index count, In tau,
                               bool is_lq);

  // Converts between the caller's orientation of a matrix and the QR form, in either direction.
  MatrixView transposed_if_lq(const MatrixView& view) const {
    return is_lq ? view.transposed() : view;
  }

  // The reflectors with the indices `some`, as a sequence of their own that acts on the rows from
  // `some.begin` down.
  HostReflectors part(Range some) const {
    return {v.block({{some.begin, v.rows}, some}), tau.row_range(some), is_lq};
  }

  UploadedReflectors upload(Stream& stream) const;

  // Computes c = op(Q) * c with the host's LAPACK. LAPACK cannot conjugate Q, but multiplying the
  // transpose of c from the right has that effect. So c must be the transpose of one of the
  // caller's matrices when `is_conjugate` differs from `is_lq`, and the matrix itself otherwise.
  void ormqr(const Lapack& lapack, bool is_adjoint, bool is_conjugate, const MatrixView& c,
             const MatrixView& workspace) const;

  // The flops and bytes of applying the reflectors to a matrix with this many columns.
  Work work(Index columns) const;
};

}  // namespace offblas
