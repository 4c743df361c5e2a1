#pragma once

#include "routines/nonsymmetric_eigen/eigenvectors.hpp"
#include "routines/nonsymmetric_eigen/remembered_order.hpp"
#include "routines/nonsymmetric_eigen/schur_decomposition.hpp"

namespace offblas {

// LAPACK's geev and geevx: the eigenvalues of a general matrix, and its left or right eigenvectors.
struct Geev {
  static constexpr const char* kHostRoutines = OFFBLAS_HOST_SCHUR_ROUTINES " fortran_trsna";

  // The outputs that only geevx has.
  struct Expert {
    char sense;  // Which condition numbers: N for none, E eigenvalues', V vectors', B both.
    Integers ilo, ihi;
    MatrixView scale, norm;
    In rconde, rcondv;
  };

  Index sides() const { return (left ? 1 : 0) + (right ? 1 : 0); }
  bool needs_schur_form() const { return sides() > 0 || (expert && expert->sense != 'N'); }

  std::array<Work, 3> work() const {
    const auto [reduction, iteration] = SchurDecomposition::work(a, needs_schur_form());
    return {reduction, iteration, eigenvector_work(a.precision, a.rows, sides())};
  }
  auto heavy_parts() const {
    return std::tuple_cat(
        SchurDecomposition::heavy_parts(a, needs_schur_form()),
        std::tuple(priced_back_transformation(a.precision, sides() > 0 ? a.rows : 0)));
  }
  double bytes_of_passes() const { return static_cast<double>((2 + 4 * sides()) * a.bytes()); }
  Composition compose(const Parts& parts) const;

  // Condition numbers belong to the positions in the Schur form, so they fix the order.
  std::optional<UnorderedResult> unordered_result() const {
    if (expert && expert->sense != 'N') return std::nullopt;
    UnorderedResult result{a.precision, a.rows, eigenvalues, {}};
    for (const auto& side : {left, right}) {
      if (side) result.vectors.push_back(*side);
    }
    return result;
  }

  MatrixView a;
  EigenvalueArrays eigenvalues;
  std::optional<MatrixView> left, right;
  char balancing_job = 'B';
  std::optional<Expert> expert{};
};

// Decodes the arguments that all four drivers share.
inline Geev decode_general_eigenproblem(Decoding& call, Flag jobvl, Flag jobvr, Number n, In a,
                                        Number lda, const EigenvalueArrays& eigenvalues, In vl,
                                        Number ldvl, In vr, Number ldvr) {
  if (n < 2) call.handling = Handling::host_only;
  return {.a = call.matrix(a, n, n, lda),
          .eigenvalues = eigenvalues,
          .left = call.optional_matrix(call.asks_for('V', jobvl), vl, n, n, ldvl),
          .right = call.optional_matrix(call.asks_for('V', jobvr), vr, n, n, ldvr)};
}

inline Geev decode_geev(Decoding& call, Flag jobvl, Flag jobvr, Number n, In a, Number lda, In wr,
                        In wi, In vl, Number ldvl, In vr, Number ldvr, Room /*work*/,
                        RoomSize lwork) {
  const Geev decoded =
      decode_general_eigenproblem(call, jobvl, jobvr, n, a, lda, {wr, wi}, vl, ldvl, vr, ldvr);
  call.workspace(lwork, (is_complex(call.precision()) ? 2 : decoded.sides() > 0 ? 4 : 3) * n);
  return decoded;
}

inline Geev decode_complex_geev(Decoding& call, Flag jobvl, Flag jobvr, Number n, In a, Number lda,
                                In w, In vl, Number ldvl, In vr, Number ldvr, Room work,
                                RoomSize lwork, Room /*rwork*/) {
  return decode_geev(call, jobvl, jobvr, n, a, lda, w, nullptr, vl, ldvl, vr, ldvr, work, lwork);
}

inline Geev decode_geevx(Decoding& call, Flag balanc, Flag jobvl, Flag jobvr, Flag sense, Number n,
                         In a, Number lda, In wr, In wi, In vl, Number ldvl, In vr, Number ldvr,
                         In ilo, In ihi, In scale, In abnrm, In rconde, In rcondv, Room /*work*/,
                         RoomSize lwork, Room /*iwork*/) {
  Geev decoded =
      decode_general_eigenproblem(call, jobvl, jobvr, n, a, lda, {wr, wi}, vl, ldvl, vr, ldvr);
  call.require(balanc.is('N') || balanc.is('P') || balanc.is('S') || balanc.is('B'),
               balanc.position);
  call.require(
      sense.is('N') || sense.is('V') || ((sense.is('E') || sense.is('B')) && decoded.sides() == 2),
      sense.position);
  const bool is_real = !is_complex(call.precision());
  call.workspace(lwork, sense.is('V') || sense.is('B')
                            ? n * (n + (is_real ? 6 : 2))
                            : (is_real && decoded.sides() > 0 ? 3 : 2) * n);
  decoded.balancing_job = balanc.letter();
  decoded.expert = {.sense = sense.letter(),
                    .ilo = call.integers(ilo),
                    .ihi = call.integers(ihi),
                    .scale = call.reals(scale, n),
                    .norm = call.reals(abnrm, 1),
                    .rconde = rconde,
                    .rcondv = rcondv};
  return decoded;
}

inline Geev decode_complex_geevx(Decoding& call, Flag balanc, Flag jobvl, Flag jobvr, Flag sense,
                                 Number n, In a, Number lda, In w, In vl, Number ldvl, In vr,
                                 Number ldvr, In ilo, In ihi, In scale, In abnrm, In rconde,
                                 In rcondv, Room work, RoomSize lwork, Room rwork) {
  return decode_geevx(call, balanc, jobvl, jobvr, sense, n, a, lda, w, nullptr, vl, ldvl, vr, ldvr,
                      ilo, ihi, scale, abnrm, rconde, rcondv, work, lwork, rwork);
}

}  // namespace offblas
