#pragma once

#include "routines/elimination/substitution.hpp"
#include "routines/indefinite/indefinite_factors.hpp"
#include "routines/indefinite/sytrf.hpp"

namespace offblas {

// LAPACK's sytrs and hetrs: solve A * X = B in place of B, given the factors of sytrf.
struct Sytrs {
  static constexpr const char* kHostRoutines = "";

  template <Structure kStructure>
  static Sytrs decode_as(Decoding& call, Flag uplo, Number n, Number nrhs, In a, Number lda,
                         In ipiv, In b, Number ldb) {
    return {call.triangle(a, kStructure, uplo, n, lda), call.integers(ipiv),
            call.matrix(b, n, nrhs, ldb)};
  }
  static constexpr auto decode = decode_as<Structure::symmetric>;

  std::array<Work, 1> work() const {
    Work all = substitution_work(a, b);
    // The host solves by HostBlas::run, whose threads share even the work on a single vector.
    all.most_host_threads = 0;
    return {all};
  }
  std::tuple<Problem, Problem> heavy_parts() const {
    const Problem forward = in_place(Operation::triangular_solve, 1,
                                     placeholder(a.precision, a.rows, a.rows)
                                         .as_triangle(Structure::unit_triangular, /*lower=*/true),
                                     placeholder(b.precision, b.rows, b.cols));
    return {forward, forward};
  }
  bool has_blocked_form(const HostBlas& host) const { return repays_conversion(host, a, b.cols); }

  Composition compose(const Parts& parts) const {
    std::optional<BlockDiagonal> d = BlockDiagonal::of(a, ipiv);
    if (!d) return {.declined = Reason::unusual_matrix};
    const IndefiniteFactors factors(parts.host, a, std::move(*d));
    const ScratchMatrix x(b);
    const auto for_each_side = [&](const auto& body) {
      for_each_column_in_parallel(parts.host, x, body);
    };
    for_each_side([&](Index col) { factors.permute(b, x, col); });
    run_part(parts, in_place(Operation::triangular_solve, 1, factors.l(), x));
    for_each_side([&](Index col) { factors.d.solve(x, col); });
    run_part(parts, in_place(Operation::triangular_solve, 1, factors.transposed(factors.l()), x));
    for_each_side([&](Index col) { factors.permute_back(x, b, col); });
    return {};
  }

  MatrixView a;
  Integers ipiv;
  MatrixView b;
};

struct Hetrs : Sytrs {
  static constexpr auto decode = decode_as<Structure::hermitian>;
};

}  // namespace offblas
