#pragma once

#include "offload/device_blas/lapack_routine.hpp"
#include "problem/decoding.hpp"

namespace offblas {

struct Geqrf {
  static constexpr const char* kHostRoutines = "geqrf ormqr";

  static Geqrf decode(Decoding& call, Number m, Number n, In a, Number lda, In tau, In work,
                      Number lwork) {
    return {call.matrix(a, m, n, lda), call.any_vector(tau, std::min<Index>(m, n), 1),
            call.workspace(work, lwork, n)};
  }

  struct Results {
    Sealed qr;
    DeviceMatrix aux;
    Equation upload, residual;
    MatrixView checked_tau{};  // On the host.
  };

  std::array<Work, 1> work() const;
  Results run(Stream& stream) const;
  Verdict check(Verifier& verifier, Results& results) const;
  void write(Commit& commit, const Results& results) const;
  Index finish(const Progress& progress, const HostBlas& host) const;

  MatrixView a, tau, workspace;
};

}  // namespace offblas
