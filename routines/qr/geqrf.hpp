#pragma once

#include "offload/device_blas/lapack_routine.hpp"
#include "routines/qr/reflectors.hpp"

namespace offblas {

struct DeviceQr {
  Probed qr;
  DeviceMatrix aux;

  DeviceReflectors reflectors() const;
  DeviceMatrix r() const {
    return qr.matrix.row_range({0, aux.cols}).as_triangle(Structure::triangular, false);
  }
};

// Uploads a matrix, and factorises it.
DeviceQr geqrf(Stream& stream, const MatrixView& a);

struct Geqrf {
  static constexpr const char* kHostRoutines = "geqrf ormqr";

  static Geqrf of(const Decoding& call, const MatrixView& callers, In tau,
                  const MatrixView& workspace, bool is_lq) {
    const HostReflectors q =
        HostReflectors::decode(call, callers, std::min(callers.rows, callers.cols), tau, is_lq);
    return {q.turned(callers), q, workspace};
  }
  template <bool kIsLq>
  static Geqrf decode_as(Decoding& call, Number m, Number n, In a, Number lda, In tau, In work,
                         Number lwork) {
    return of(call, call.matrix(a, m, n, lda), tau, call.workspace(work, lwork, kIsLq ? m : n),
              kIsLq);
  }
  static constexpr auto decode = decode_as<false>;

  struct Results {
    Sealed qr;
    Future aux, diagonal;
    std::array<Equation, 2> equations;  // That the matrix has arrived, and the residual.
  };

  std::array<Work, 1> work() const;
  Results run(Stream& stream) const { return results_of(stream, geqrf(stream, a)); }
  static Results results_of(Stream& stream, const DeviceQr& factors);
  Verdict check(Stream& stream, Results& results) const;
  void write(Commit& commit, const Results& results) const;
  Index finish(const Progress& progress, const HostBlas& host) const;
  Index by_halves(const Parts& parts) const;

  // What is left to factorise, once the reflectors before the cut have been applied to it.
  Geqrf rest_after(const Cut& cut) const {
    return {a.block({cut.below, cut.behind}), q.part(cut.later()), workspace};
  }

  MatrixView a;
  HostReflectors q;
  MatrixView workspace;
};

struct Gelqf : Geqrf {
  static constexpr const char* kHostRoutines = "gelqf ormlq ormqr";
  static constexpr auto decode = decode_as<true>;
};

}  // namespace offblas
