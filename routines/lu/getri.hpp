#pragma once

#include "host/workspace.hpp"
#include "routines/lu/getrs.hpp"

namespace offblas {

// LAPACK's getri: inverts a matrix in place, given its LU factors. As in LAPACK, the method is to
// invert U, solve X * L = inverse(U), and undo the pivoting by swapping the columns of X. The
// device holds the transpose of X, which turns the first two steps into triangular solves from the
// left. The host swaps the columns, in `finish`.
struct Getri {
  static constexpr const char* kHostRoutines = "trtri";

  static Getri decode(Decoding& call, Number n, In a, Number lda, In ipiv, In work, Number lwork) {
    return {call.matrix(a, n, n, lda), call.pivots(ipiv), call.workspace(work, lwork, n)};
  }

  std::array<Work, 1> work() const {
    Work all = substitution_work(a, a);
    all.flops *= 2.0 / 3;
    all.bytes = 2 * a.stored_bytes();
    // LAPACK inverts by narrow blocks of columns, which costs the host as much as an LU's panels.
    all.family = Family::getrf;
    all.has_host_panels = true;
    return {all};
  }

  bool is_plainly_unusual(const HostBlas&) const { return !has_valid_pivots(a, ipiv); }

  // A singular matrix needs no test of its own: a zero on the diagonal of U puts Inf or NaN into X,
  // and the check of the result then hands the call to the host.
  CheckedResult run(Stream& stream) const {
    const Probed lu = stream.upload(a), x = stream.identity(a.rows);
    const Solution solution =
        substitute(stream, lu_triangles(lu.matrix, Op::transpose), x, /*is_b_lower=*/true);
    return {stream.seal(x.matrix.transposed()),
            residuals_of(stream, solution, {stream.unchanged(lu)})};
  }

  // Writes X from its last column to its first. A column of X depends on the later columns of X,
  // but only on the columns of the factors up to its own, so after a device fault the host still
  // has all that it needs for the unwritten columns.
  void write(Commit& commit, const CheckedResult& results) const {
    commit.write(results.result, a, Order::backward);
  }

  // Computes on the host any leading columns of X that the device has not written, and then swaps
  // the columns of X as the pivots say.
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

  // Calls visit(row, begin, end) for each contiguous range of bytes in column `col`, from
  // `first_row` down: once in a column-major matrix, and for each element in a row-major one.
  void for_each_run(Index col, Index first_row, auto visit) const {
    for_each_part({first_row, a.rows}, a.row_stride == 1 ? a.rows : 1, [&](Range rows) {
      std::byte* begin = a.at(rows.begin, col);
      visit(rows.begin, begin, begin + rows.size() * element_bytes(a.precision));
    });
  }

  // Computes the columns `cols` of X on the host, from inverse(U) and the later columns of X. The
  // result overwrites those columns of L, so they are first moved into the workspace `room`.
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
    if (!behind.is_empty())
      host.run({/*alpha=*/-1, /*beta=*/1, a.block({all, behind}), l.block({behind, own}), x});
    host.run(in_place(
        Operation::triangular_solve, 1,
        l.block({cols, own}).as_triangle(Structure::unit_triangular, /*lower=*/true).transposed(),
        x.transposed()));
  }

  MatrixView a;
  Pivots ipiv;
  MatrixView workspace;
};

}  // namespace offblas
