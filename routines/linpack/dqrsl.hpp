#pragma once

#include "routines/linpack/linpack.hpp"
#include "routines/qr/scratch_qr.hpp"

namespace offblas {

// The QR factorisation of a design matrix, of which the first `rank` columns count. Its functions
// give the results of least squares that LINPACK's dqrsl does, but for all columns of y at once.
struct FactoredDesign {
  // Computes effects = transpose(Q) * y. The two may be the same matrix.
  void effects_of(const MatrixView& y, const MatrixView& effects) const;

  // Solves for the coefficients. Those of the columns beyond the rank become zero.
  void coefficients_from(const MatrixView& effects, const MatrixView& coefficients) const;

  void residuals_from(const MatrixView& effects, const MatrixView& residuals) const {
    reflect_back(effects, {rank, effects.rows}, residuals);
  }

  // Computes result = Q * c, where all rows of c but `rows` are taken as zero.
  void reflect_back(const MatrixView& c, Range rows, const MatrixView& result) const;

  const ScratchQr& qr;
  Index rank;
  const HostBlas& host;
};

// R's dqrqty, dqrqy, dqrcf, dqrrsd and dqrxb, behind `qr.qty`, `qr.qy`, `qr.coef`, `qr.resid` and
// `qr.fitted`. Each applies the factors of dqrdc2 to the columns of y. The last three also leave
// transpose(Q) * y in y.
struct Dqrsl {
  static constexpr const char* kHostRoutines = kLapackForLinpack;

  enum class Result { effects, product_with_q, coefficients, residuals, fitted_values };

  template <Result kResult>
  static Dqrsl decode_as(Decoding& call, In x, Number n, Number k, In qraux, In y, Number ny,
                         In result) {
    call.require(k <= n, k.position);
    const Number rows = kResult == Result::coefficients ? k : n;
    return {.a = call.matrix(x, n, k, n),
            .qraux = call.unchecked_vector(qraux, k, 1),
            .y = call.matrix(y, n, ny, n),
            .result = call.matrix(result, rows, ny, rows),
            .wanted = kResult};
  }

  std::array<Work, 1> work() const;
  std::tuple<Ormqr, Ormqr> heavy_parts() const;
  bool has_blocked_form(const HostBlas& host) const;
  Composition compose(const Parts& parts) const;

  MatrixView a, qraux, y, result;
  Result wanted;

 private:
  bool reflects_twice() const {
    return wanted == Result::residuals || wanted == Result::fitted_values;
  }
  // Converts the caller's factors to LAPACK's storage.
  void convert_into(const ScratchQr& qr, const HostBlas& host) const;
};

template <Dqrsl::Result kResult>
struct DqrslFor : Dqrsl {
  static constexpr auto decode = decode_as<kResult>;
};

}  // namespace offblas
