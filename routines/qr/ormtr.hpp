#pragma once

#include "routines/qr/ormqr.hpp"

namespace offblas {

// A product with the reflectors of a reduction to condensed form. Those that lie beside the
// diagonal leave one row of c alone.
struct OrmqrOfReduction : Ormqr {
  static Ormqr on_rows(Range rows, Ormqr product) {
    product.c = product.c.row_range(rows);
    return product;
  }

  // The device does not read all of these, where LAPACKE looks for NaN.
  std::array<MatrixView, 2> unscreened() const { return whole_operands; }

  std::array<MatrixView, 2> whole_operands;
};

struct Ormtr : OrmqrOfReduction {
  static constexpr const char* kHostRoutines = "ormqr ormql";

  static Ormtr decode(Decoding& call, Flag side, Flag uplo, Flag trans, Number m, Number n, In a,
                      Number lda, In tau, In c, Number ldc, In work, Number lwork) {
    const bool is_left = call.is_left(side), is_lower = call.is_lower(uplo);
    const Number order = is_left ? m : n;
    const MatrixView stored = call.matrix(a, order, order, lda),
                     callers = call.matrix(c, m, n, ldc);
    const Range first{0, std::max<Index>(0, order - 1)}, last = first.shifted(1);
    const Range rows = is_lower ? last : first;
    HostReflectors q = HostReflectors::decode(call, stored.block({rows, is_lower ? first : last}),
                                              rows.size(), tau, /*is_lq=*/false);
    q.is_ql = !is_lower;
    return {{on_rows(rows, of(q, is_left, call.is_adjoint(trans), callers,
                              call.workspace(work, lwork, is_left ? n : m))),
             {stored, callers}}};
  }

  // A part of a QL's reflectors would be no square.
  Index by_halves(const Parts& parts) const = delete;
};

struct Ormbr : OrmqrOfReduction {
  static constexpr const char* kHostRoutines = "ormqr ormlq";

  static Ormbr decode(Decoding& call, Flag vect, Flag side, Flag trans, Number m, Number n,
                      Number k, In a, Number lda, In tau, In c, Number ldc, In work, Number lwork) {
    call.require(vect.is('Q') || vect.is('P'), vect.position);
    const bool is_p = vect.is('P'), is_left = call.is_left(side);
    const Number order = is_left ? m : n, lines{std::min<Index>(order, call.size(k)), k.position};
    const MatrixView stored =
        is_p ? call.matrix(a, lines, order, lda) : call.matrix(a, order, lines, lda);
    const MatrixView callers = call.matrix(c, m, n, ldc);
    const bool is_beside_diagonal = order > 0 && (is_p ? order <= k : order < k);
    const Range rows{is_beside_diagonal ? 1 : 0, order};
    const HostReflectors q =
        HostReflectors::decode(call, is_p ? stored.col_range(rows) : stored.row_range(rows),
                               lines - rows.begin, tau, is_p);
    // P is the adjoint of an LQ's Q.
    return {{on_rows(rows, of(q, is_left, call.is_adjoint(trans) != is_p, callers,
                              call.workspace(work, lwork, is_left ? n : m))),
             {stored, callers}}};
  }
};

}  // namespace offblas
