#pragma once

#include "routines/linpack/limited_pivoting.hpp"
#include "routines/linpack/linpack.hpp"

namespace offblas {

// R's dqrdc2, behind its function `qr`: the QR factorisation with limited pivoting, in place.
//
// LINPACK stores a reflector as tau times LAPACK's Householder vector, whose leading 1 thus becomes
// tau. That leading element is kept in `qraux`, since R occupies the diagonal.
struct Dqrdc2 {
  static constexpr const char* kHostRoutines = kLapackForLinpack;

  static Dqrdc2 decode(Decoding& call, In x, LeadingDimension ldx, Number n, Number p,
                       List<double> tol, In k, In qraux, In jpvt, Room /*work*/) {
    return {.a = call.matrix(x, n, p, ldx),
            .tolerance = call.real(tol),
            .rank = call.integers(k),
            .labels = call.integers(jpvt),
            .qraux = call.unchecked_vector(qraux, p, 1)};
  }

  std::array<Work, 1> work() const { return ScratchQr::priced_factorisation(a).work(); }
  std::tuple<Geqrf> heavy_parts() const { return {ScratchQr::priced_factorisation(a)}; }
  bool has_blocked_form(const HostBlas& host) const;
  Composition compose(const Parts& parts) const;

  // Factorises a copy of the matrix in `qr`, with LINPACK's order of columns and LINPACK's signs.
  // Returns nothing if R's own routine must decide the rank.
  std::optional<LimitedPivoting> factorise(const ScratchQr& qr, const HostBlas& host) const;
  // Writes the factorisation to the caller's arrays. `pivoting` is used up.
  void write(const ScratchQr& qr, LimitedPivoting& pivoting, const HostBlas& host) const noexcept;

  MatrixView a;
  double tolerance;
  // The outputs `k`, and `jpvt`, whose entries the caller has set and which move with the columns.
  Integers rank, labels;
  MatrixView qraux;
};

// R's dqrls, behind `lm` and `glm`: dqrdc2, and then the least squares solution for each column of
// y.
struct Dqrls {
  static constexpr const char* kHostRoutines = kLapackForLinpack;

  static Dqrls decode(Decoding& call, In x, Number n, Number p, In y, Number ny, List<double> tol,
                      In b, In rsd, In qty, In k, In jpvt, In qraux, Room work) {
    return {.factorisation = Dqrdc2::decode(call, x, {n}, n, p, tol, k, qraux, jpvt, work),
            .y = call.matrix(y, n, ny, n),
            .coefficients = call.matrix(b, p, ny, p),
            .residuals = call.matrix(rsd, n, ny, n),
            .effects = call.matrix(qty, n, ny, n)};
  }

  std::array<Work, 2> work() const;
  std::tuple<Geqrf, Ormqr, Ormqr> heavy_parts() const;
  bool has_blocked_form(const HostBlas& host) const { return factorisation.has_blocked_form(host); }
  Composition compose(const Parts& parts) const;

  Dqrdc2 factorisation;
  // `effects` is transpose(Q) * y, as R calls it.
  MatrixView y, coefficients, residuals, effects;
};

}  // namespace offblas
