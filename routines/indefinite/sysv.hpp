#pragma once

#include "routines/indefinite/sytrs.hpp"

namespace offblas {

// LAPACK's sysv and hesv: solve A * X = B by sytrf and then sytrs.
struct Sysv {
  static constexpr const char* kHostRoutines = "sytrf sytrs";

  template <Structure kStructure>
  static Sysv decode_as(Decoding& call, Flag uplo, Number n, Number nrhs, In a, Number lda, In ipiv,
                        In b, Number ldb, Room work, RoomSize lwork) {
    return {Sytrf::decode_as<kStructure>(call, uplo, n, a, lda, ipiv, work, lwork),
            call.matrix(b, n, nrhs, ldb)};
  }
  static constexpr auto decode = decode_as<Structure::symmetric>;

  Sytrs solve() const { return {a, factorisation.ipiv, b}; }

  std::array<Work, 2> work() const { return {factorisation.work()[0], solve().work()[0]}; }
  auto heavy_parts() const {
    return std::tuple_cat(std::tuple(factorisation), solve().heavy_parts());
  }
  double bytes_of_passes() const { return solve().work()[0].bytes; }
  bool has_blocked_form(const HostBlas& host) const { return factorisation.has_blocked_form(host); }

  Composition compose(const Parts& parts) const {
    const Index info = run_part(parts, factorisation);
    if (info != 0 || b.cols == 0) return {info};
    // The factors are written, so the call can no longer be declined. Whatever Sytrs does not take,
    // the host's sytrs solves.
    try {
      if (solve().has_blocked_form(parts.host) && !solve().compose(parts).declined) return {};
    } catch (const std::bad_alloc&) {
      // There is no memory for the converted factors.
    }
    return {parts.host.lapack.call(sy_or_he(a, "trs"), uplo_of(a), a.rows, b.cols, a,
                                   factorisation.ipiv.data, b)};
  }

  Sytrf factorisation;
  MatrixView b;
  MatrixView a = factorisation.a;
};

struct Hesv : Sysv {
  static constexpr const char* kHostRoutines = "hetrf hetrs";
  static constexpr auto decode = decode_as<Structure::hermitian>;
};

}  // namespace offblas
