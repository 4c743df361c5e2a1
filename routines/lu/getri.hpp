#pragma once

#include "host/workspace.hpp"
#include "routines/lu/getrs.hpp"

namespace offblas {

// LAPACK's method: invert U, solve X * L = inverse(U), and swap the columns of X back. The device
// holds the transpose of X, which turns both into substitutions from the left.
struct Getri {
  static constexpr const char* kHostRoutines = "trtri";

  static Getri decode(Decoding& call, Number n, In a, Number lda, In ipiv, In work, Number lwork) {
    return {call.matrix(a, n, n, lda), call.pivots(ipiv), call.workspace(work, lwork, n)};
  }

  std::array<Work, 1> work() const {
    Work all = substitution_work(a, a);
    all.flops *= 2.0 / 3;
    all.bytes = 2 * a.stored_bytes();
    return {all};
  }

  bool is_plainly_unusual(const HostBlas&) const { return !has_valid_pivots(a, ipiv); }

  // A zero on the diagonal of U leaves X not finite, so the check hands the call to the host.
  CheckedResult run(Stream& stream) const {
    const Probed lu = stream.upload(a), x = stream.identity(a.rows);
    const Solution solution =
        substitute(stream, lu_triangles(lu.matrix, Op::transpose), x, /*is_b_lower=*/true);
    return {stream.seal(x.matrix.transposed()),
            residuals_of(stream, solution, {stream.unchanged(lu)})};
  }

  // A column of X needs the columns of X after it, but of the factors only those up to its own.
  void write(Commit& commit, const CheckedResult& results) const {
    commit.write(results.result, a, Order::backward);
  }

  Index finish(const Progress& progress, const HostBlas& host) const {
    const Index n = a.rows, left = n - progress.columns[0];
    if (left > 0) {
      host.lapack.call("trtri", 'U', 'N', left, a);
      const HostWorkspace room(workspace, 256 * n);
      for_each_part(
          {0, left}, room.view.rows / n, [&](Range cols) { solve_columns(cols, room.view, host); },
          /*backward=*/true);
    }
    for (Index col = n - 1; col >= 0; --col) {
      if (ipiv[col] == col) continue;
      for_each_run(col, 0, [&](Index row, std::byte* begin, std::byte* end) {
        std::swap_ranges(begin, end, a.at(row, ipiv[col]));
      });
    }
    return 0;
  }

  // Visits the memory of a column, from a row on.
  void for_each_run(Index col, Index first_row, auto visit) const {
    for_each_part({first_row, a.rows}, a.row_stride == 1 ? a.rows : 1, [&](Range rows) {
      std::byte* begin = a.at(rows.begin, col);
      visit(rows.begin, begin, begin + rows.size() * element_bytes(a.precision));
    });
  }

  // Their part of L moves aside first.
  void solve_columns(Range cols, const MatrixView& room, const HostBlas& host) const {
    const Index n = a.rows;
    const MatrixView l = col_major(a.precision, room.data, n, cols.size(), n);
    for (Index col = cols.begin; col < cols.end; ++col) {
      for_each_run(col, col + 1, [&](Index row, std::byte* begin, std::byte* end) {
        std::copy(begin, end, l.at(row, col - cols.begin));
        std::fill(begin, end, std::byte{0});
      });
    }
    const Range all{0, n}, behind{cols.end, n}, own{0, cols.size()};
    const MatrixView x = a.block({all, cols});
    if (!behind.is_empty()) host.run({-1, 1, a.block({all, behind}), l.block({behind, own}), x});
    host.run(
        in_place(Operation::triangular_solve, 1,
                 l.block({cols, own}).as_triangle(Structure::unit_triangular, true).transposed(),
                 x.transposed()));
  }

  MatrixView a;
  Pivots ipiv;
  MatrixView workspace;
};

}  // namespace offblas
