#pragma once

#include "offload/device_blas/lapack_routine.hpp"
#include "offload/verify/solve_check.hpp"
#include "problem/decoding.hpp"

namespace offblas {

// The inverse of a triangle, in place. An upper one is inverted as its transpose.
struct Trtri {
  static constexpr const char* kHostRoutines = "trtri";

  static Trtri decode(Decoding& call, Flag uplo, Flag diag, Number n, In a, Number lda) {
    const Structure structure =
        call.is_unit(diag) ? Structure::unit_triangular : Structure::triangular;
    return {call.triangle(a, structure, uplo, n, lda)};
  }

  using Results = DeviceMatrix;

  MatrixView lower() const { return a.shape.lower ? a : a.transposed(); }

  std::array<Work, 1> work() const {
    Work all = work_of(in_place(Operation::triangular_solve, 1, a, a.as_general()));
    all.flops /= 3;
    all.bytes = 2 * a.stored_bytes();
    return {all};
  }

  Results run(Stream& stream) const {
    const DeviceMatrix l = stream.upload(lower()), x = stream.identity(a.rows);
    stream.trsm(l, x, /*is_x_lower=*/true);
    return x;
  }

  Verdict check(Verifier& verifier, Results& x) const {
    const Sample cols = verifier.columns(x, choose_lines(x.cols, kSampledSolveLines));
    // An overflow, or a zero on the diagonal, spreads to the last row.
    const MatrixView last_row = verifier.fetch(x.block({{x.rows - 1, x.rows}, {0, x.cols}}));
    verifier.wait();
    if (!magnitudes_of(last_row).is_finite()) return Verdict::unusual;
    const auto identity = [&](Index row, Index j) { return identity_element(row, cols.lines[j]); };
    return solves(verifier.rows(lower(), kSampledSolveLines), elements_of(cols.values), identity,
                  cols.lines.count)
               ? Verdict::right
               : Verdict::wrong;
  }

  // The longest columns go first. What is left is then a smaller triangle, with its own inverse.
  void write(Commit& commit, const Results& x) const {
    a.shape.lower ? commit.write(x, a) : commit.write(x.transposed(), a, Order::backward);
  }

  Index finish(const Progress& progress, const HostBlas& host) const {
    const Index done = progress.columns[0], first = a.shape.lower ? done : 0;
    if (done == a.rows) return 0;
    const char diag = a.shape.structure == Structure::unit_triangular ? 'U' : 'N';
    return host.lapack.call("trtri", uplo_of(a), diag, a.rows - done, a.at(first, first),
                            a.col_stride);
  }

  MatrixView a;
};

}  // namespace offblas
