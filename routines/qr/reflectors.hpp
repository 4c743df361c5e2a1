#pragma once

#include "host/lapack.hpp"
#include "problem/decoding.hpp"
#include "routines/elimination/blocked_factorisation.hpp"

namespace offblas {

// Q is a product of Householder reflectors, each a column of V with its tau. An LQ factorisation is
// the QR of the transpose, with the conjugates of tau, so one form serves both.

// The most real terms that a product with reflectors adds up in a row. Longer sums would raise the
// residual of a QR factorisation above the host's.
inline constexpr Index kLongestProjection = 512;

// Reflectors as they lie on the device.
struct DeviceReflectors {
  DeviceMatrix v;            // Below its diagonal.
  DeviceMatrix inverse_tau;  // A row of 1 / conj(tau).

  // Of the reflectors' products with each other, in reals. Where their elements are all alike, as
  // from some matrices of low rank, the errors of a sum add up, and Q is less orthogonal.
  static constexpr Index kShortSum = 64;
  Index longest_sum = kLongestProjection;

  // They act on the rows from the last to the first, as those of a QL factorisation do.
  bool is_backward = false;

  Index longest_projection = kLongestProjection;  // The same of their products with c.

  DeviceReflectors conjugate() const {
    return {v.conjugate(), inverse_tau.conjugate(), longest_sum, is_backward, longest_projection};
  }

  // Takes the sizes of what they have left of their columns. If some lie far below a rounding,
  // their reflectors were made from the same error again and again. Then the terms of their
  // products with c are all alike too.
  void suit_sums_to(const Magnitudes& pivots);

  // Fetches `inverse_tau` and uploads it again, so that a later check holds of the host's copy,
  // which it returns.
  HostMatrix share_with_host(Stream& stream);

  // Packs some of them for Q, or for its adjoint.
  BlockUpdate larft(Stream& stream, Range source, bool is_adjoint) const;

  // c = Q * c, or the same with the adjoint. Q leaves the first columns of an identity alone until
  // their own reflectors come.
  void ormqr(Stream& stream, bool is_adjoint, const DeviceMatrix& c,
             bool is_c_identity = false) const;

  // The same for a probe product, which goes on with zeros. It packs the reflectors anew, so that
  // it shares no fault with the work that it checks.
  DeviceMatrix reflected(Stream& stream, bool is_adjoint, const DeviceMatrix& product) const;
};

// Gives the caller the tau of which these are the inverses.
void store_tau(const MatrixView& inverse_tau, const MatrixView& tau);

// Applies packed reflectors to whole columns.
void larfb(Stream& stream, const BlockUpdate& update, bool is_adjoint, const DeviceMatrix& columns,
           Index longest_sum = kLongestProjection);

// The caller's reflectors on the device, with what must hold if they have arrived whole.
struct UploadedReflectors {
  Probed v;
  DeviceReflectors on_device;
  HostMatrix sent;  // The host's `inverse_tau`.
};

// A product with Q, and its check.
struct Reflection {
  Sealed result;
  std::vector<Equation> equations;  // The last is the residual of the product.
  Future before;                    // The probe product that was reflected.
  Future arrived_inverse_tau;
  HostMatrix sent_inverse_tau;

  static Reflection of(Stream& stream, const UploadedReflectors& q, bool is_adjoint,
                       const DeviceMatrix& result, const DeviceMatrix& probes,
                       const DeviceMatrix& before);
  Verdict judge(const Stream& stream) const;
};

// As they lie in the caller's memory.
struct HostReflectors {
  MatrixView v, tau;
  bool is_lq = false;
  bool is_ql = false;  // Then `v` is a square, and has them above its diagonal.

  // `a` has them in its first `count` columns, or rows.
  static HostReflectors decode(const Decoding& call, const MatrixView& a, Index count, In tau,
                               bool is_lq);

  // The caller's matrix that a view in the form of a QR stands for, and the reverse.
  MatrixView turned(const MatrixView& view) const { return is_lq ? view.transposed() : view; }

  // Some of them, as reflectors of the rows from the first of those on.
  HostReflectors part(Range some) const {
    return {v.block({{some.begin, v.rows}, some}), tau.row_range(some), is_lq};
  }

  UploadedReflectors upload(Stream& stream) const;

  // On the host: c = op(Q) * c. Q's conjugate goes with the transpose of one of the caller's
  // matrices, if that is a QR's, and with the matrix itself if an LQ's.
  void ormqr(const Lapack& lapack, bool is_adjoint, bool is_conjugate, const MatrixView& c,
             const MatrixView& workspace) const;

  // Of applying them to so many columns.
  Work work(Index columns) const;
};

}  // namespace offblas
