#pragma once

#include "routines/qr/ormqr.hpp"

namespace offblas {

// The common part of ormtr and ormbr, which multiply by the reflectors from a reduction to
// tridiagonal or bidiagonal form. Reflectors that start one position off the diagonal do not touch
// one row of c, so the product is an Ormqr on the other rows.
struct OrmqrOfReduction : Ormqr {
  // Restricts a product to the given rows of c.
  static Ormqr on_rows(Range rows, Ormqr product) {
    product.c = product.c.row_range(rows);
    return product;
  }

  // LAPACKE rejects a NaN anywhere in A or C, but the device reads only parts of them. Both must
  // therefore be searched for NaN before a LAPACKE call runs on the device.
  std::array<MatrixView, 2> operands_to_scan_for_nan() const { return whole_operands; }

  std::array<MatrixView, 2> whole_operands;
};

// LAPACK's ormtr and unmtr: multiply by the Q from sytrd. A lower triangle holds its reflectors in
// the form of a QR factorisation, and an upper triangle in that of a QL factorisation.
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

  // ormtr cannot be split into smaller calls: HostReflectors holds the reflectors of a QL
  // factorisation only as a square matrix, and half of them would not form a square.
  Index by_halves(const Parts& parts) const = delete;
};

// LAPACK's ormbr and unmbr: multiply by the Q or the P from gebrd.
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
    const bool starts_off_diagonal = order > 0 && (is_p ? order <= k : order < k);
    const Range rows{starts_off_diagonal ? 1 : 0, order};
    const HostReflectors q =
        HostReflectors::decode(call, is_p ? stored.col_range(rows) : stored.row_range(rows),
                               lines - rows.begin, tau, is_p);
    // gebrd stores P in rows, as the adjoint of the Q of an LQ factorisation, so `trans` is
    // inverted for P.
    return {{on_rows(rows, of(q, is_left, call.is_adjoint(trans) != is_p, callers,
                              call.workspace(work, lwork, is_left ? n : m))),
             {stored, callers}}};
  }
};

}  // namespace offblas
