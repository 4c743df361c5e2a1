#pragma once

#include "routines/cholesky/potrf.hpp"
#include "routines/elimination/substitution.hpp"

namespace offblas {

// LAPACK's potrs: solves A * X = B in place of B, given the Cholesky factor of A in `a`.
struct Potrs {
  static constexpr const char* kHostRoutines = "potrs";

  static Potrs decode(Decoding& call, Flag uplo, Number n, Number nrhs, In a, Number lda, In b,
                      Number ldb) {
    return {call.triangle(a, Structure::triangular, uplo, n, lda), call.matrix(b, n, nrhs, ldb)};
  }

  // The solve with the factor that `potrf` leaves in the caller's memory.
  static Potrs after(const Potrf& potrf, const MatrixView& b) { return {potrf.a, b}; }

  std::array<Work, 1> work() const { return {substitution_work(a, b)}; }

  Substitutions substitutions() const {
    const auto [lower, upper] = cholesky_triangles(as_lower(a));
    return {a, {lower, upper}, b};
  }

  CheckedResult run(Stream& stream) const {
    const Probed x = stream.upload(b), l = stream.upload(as_lower(a));
    const Solution solution = substitute(stream, cholesky_triangles(l.matrix), x);
    return {stream.seal(x.matrix), residuals_of(stream, solution, {stream.unchanged(l)})};
  }

  void write(Commit& commit, const CheckedResult& results) const {
    commit.write(results.result, b);
  }

  // Solves on the host for the right-hand sides that the device has not written.
  Index finish(const Progress& progress, const HostBlas& host) const {
    const MatrixView rest = b.col_range({progress.columns[0], b.cols});
    if (rest.cols == 0) return 0;
    return host.lapack.call("potrs", uplo_of(a), a.rows, rest.cols, a, rest);
  }

  // For operands that do not fit in device memory: runs the two substitutions as separate trsm
  // calls.
  Index by_halves(const Parts& parts) const {
    substitute(parts, cholesky_triangles(as_lower(a)), b);
    return 0;
  }

  MatrixView a, b;
};

}  // namespace offblas
