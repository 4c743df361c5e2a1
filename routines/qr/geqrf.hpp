#pragma once

#include "offload/device_blas/lapack_routine.hpp"
#include "routines/qr/reflectors.hpp"

namespace offblas {

// A QR factorisation in device memory.
struct DeviceQr {
  // R on and above the diagonal, and the Householder vectors below it, as LAPACK stores them.
  Probed qr;

  // One column for each reflector, with its tau and 1 / conj(tau); see
  // kernels/lapack/aux_layout.hpp.
  DeviceMatrix aux;

  DeviceReflectors reflectors() const;
  DeviceMatrix r() const {
    return qr.matrix.row_range({0, aux.cols}).as_triangle(Structure::triangular, /*lower=*/false);
  }
};

// Emits the steps that upload a matrix and compute its Householder QR factorisation in place.
DeviceQr geqrf(Stream& stream, const MatrixView& a);

// LAPACK's geqrf: the QR factorisation, in place. The same code serves gelqf, because the LQ
// factorisation of a matrix is the QR of its transpose.
struct Geqrf {
  static constexpr const char* kHostRoutines = "geqrf ormqr";

  // Describes the QR of the matrix `callers`, or its LQ if `is_lq`. gels uses this function too.
  static Geqrf of(const Decoding& call, const MatrixView& callers, In tau,
                  const MatrixView& workspace, bool is_lq) {
    const HostReflectors q =
        HostReflectors::decode(call, callers, std::min(callers.rows, callers.cols), tau, is_lq);
    return {q.transposed_if_lq(callers), q, workspace};
  }
  template <bool kIsLq>
  static Geqrf decode_as(Decoding& call, Number m, Number n, In a, Number lda, In tau, In work,
                         Number lwork) {
    return of(call, call.matrix(a, m, n, lda), tau, call.workspace(work, lwork, kIsLq ? m : n),
              kIsLq);
  }
  static constexpr auto decode = decode_as</*kIsLq=*/false>;

  struct Results {
    Sealed qr;
    // Downloads of the reflectors' scalar factors and of the diagonal of R.
    Future aux, diagonal;
    // The first equation verifies that A was uploaded intact, and the second that R = adjoint(Q) *
    // A.
    std::array<Equation, 2> equations;
  };

  std::array<Work, 1> work() const;
  Results run(Stream& stream) const { return results_of(stream, geqrf(stream, a)); }
  // Takes the checksums of finished factors, and emits the equations that verify them.
  static Results results_of(Stream& stream, const DeviceQr& factors);
  Verdict check(Stream& stream, Results& results) const;
  void write(Commit& commit, const Results& results) const;
  Index finish(const Progress& progress, const HostBlas& host) const;
  // Factorises a matrix that does not fit in device memory as a sequence of smaller calls.
  Index by_halves(const Parts& parts) const;

  // The factorisation of the trailing matrix, which remains to be done once the reflectors of the
  // columns before `cut` have been applied to that matrix.
  Geqrf rest_after(const Cut& cut) const {
    return {a.block({cut.below, cut.behind}), q.part(cut.unfinished()), workspace};
  }

  // The caller's matrix, or its transpose for an LQ factorisation.
  MatrixView a;
  HostReflectors q;
  MatrixView workspace;
};

// LAPACK's gelqf: the LQ factorisation, which runs as a Geqrf of the transpose.
struct Gelqf : Geqrf {
  static constexpr const char* kHostRoutines = "gelqf ormlq ormqr";
  static constexpr auto decode = decode_as</*kIsLq=*/true>;
};

}  // namespace offblas
