#pragma once

#include "routines/nonsymmetric_eigen/remembered_order.hpp"
#include "routines/nonsymmetric_eigen/schur_decomposition.hpp"
#include "routines/qr/orgqr.hpp"

namespace offblas {

// The stages of the nonsymmetric eigenproblem that programs call by themselves. Each takes a matrix
// that balancing has left triangular outside a diagonal block.

// Decodes that block from `ilo` and `ihi`. The host gets a block that has nothing to reduce.
inline Range decode_block(Decoding& call, Number n, FirstRow ilo, LastRow ihi) {
  call.require(ilo >= 1 && ilo <= std::max<Index>(1, n), ilo.position);
  call.require(ihi >= std::min<Index>(ilo, n) && ihi <= n, ihi.position);
  if (ihi <= ilo) call.handling = Handling::host_only;
  return {ilo - 1, ihi};
}

// LAPACK's gehrd: reduces a matrix to Hessenberg form, and leaves the reflectors below that.
struct Gehrd {
  static constexpr const char* kHostRoutines = "fortran_gehrd ormqr";

  static Gehrd decode(Decoding& call, Number n, FirstRow ilo, LastRow ihi, In a, Number lda, In tau,
                      Room /*work*/, RoomSize lwork) {
    call.workspace(lwork, n);
    return {call.matrix(a, n, n, lda), decode_block(call, n, ilo, ihi),
            call.unchecked_vector(tau, n - 1, 1)};
  }

  std::tuple<HessenbergReduction> heavy_parts() const {
    return {{placeholder(a.precision, block.size(), block.size())}};
  }
  std::array<Work, 1> work() const { return std::get<0>(heavy_parts()).work(); }
  Composition compose(const Parts& parts) const;

  MatrixView a;
  Range block;
  MatrixView tau;
};

// LAPACK's orghr and unghr: replace the reflectors of gehrd by their product.
struct Orghr {
  static constexpr const char* kHostRoutines = Orgqr::kHostRoutines;

  static Orghr decode(Decoding& call, Number n, FirstRow ilo, LastRow ihi, In a, Number lda, In tau,
                      Room /*work*/, RoomSize lwork) {
    call.workspace(lwork, ihi - ilo);
    return {call.matrix(a, n, n, lda), decode_block(call, n, ilo, ihi),
            call.unchecked_vector(tau, n - 1, 1)};
  }

  std::tuple<Orgqr> heavy_parts() const {
    const MatrixView q = placeholder(a.precision, block.size() - 1, block.size() - 1);
    return {{q, {q, q.col_range({0, 1})}, {}}};
  }
  std::array<Work, 1> work() const { return std::get<0>(heavy_parts()).work(); }
  std::array<MatrixView, 1> operands_to_scan_for_nan() const { return {tau}; }
  Composition compose(const Parts& parts) const;

  MatrixView a;
  Range block;
  MatrixView tau;
};

// LAPACK's hseqr: the eigenvalues of a Hessenberg matrix, and if wanted its Schur form and vectors.
struct Hseqr {
  static constexpr const char* kHostRoutines = QrIteration::kHostRoutines;

  bool needs_vectors() const { return has_schur_form || z; }
  std::tuple<QrIteration> heavy_parts() const {
    return {SchurDecomposition::priced_iteration(a.block({block, block}), needs_vectors())};
  }
  std::array<Work, 1> work() const { return std::get<0>(heavy_parts()).work(); }
  std::array<MatrixView, 1> operands_to_scan_for_nan() const { return {has_basis ? *z : a}; }
  Composition compose(const Parts& parts) const;
  static std::optional<UnorderedResult> unordered_result() { return std::nullopt; }

  MatrixView a;
  Range block;
  EigenvalueArrays eigenvalues;
  bool has_schur_form;  // Whether the Schur form is to overwrite `a`.
  std::optional<MatrixView> z;
  bool has_basis;  // Whether `z` holds a matrix that the Schur vectors are to multiply.
};

inline Hseqr decode_hseqr(Decoding& call, Flag job, Flag compz, Number n, FirstRow ilo, LastRow ihi,
                          In h, Number ldh, In wr, In wi, In z, Number ldz, Room /*work*/,
                          RoomSize lwork) {
  call.require(job.is('E') || job.is('S'), job.position);
  call.require(compz.is('N') || compz.is('I') || compz.is('V'), compz.position);
  call.workspace(lwork, n);
  return {.a = hessenberg_part(call.matrix(h, n, n, ldh)),
          .block = decode_block(call, n, ilo, ihi),
          .eigenvalues = {wr, wi},
          .has_schur_form = job.is('S'),
          .z = call.optional_matrix(!compz.is('N'), z, n, n, ldz),
          .has_basis = compz.is('V')};
}

inline Hseqr decode_complex_hseqr(Decoding& call, Flag job, Flag compz, Number n, FirstRow ilo,
                                  LastRow ihi, In h, Number ldh, In w, In z, Number ldz, Room work,
                                  RoomSize lwork) {
  return decode_hseqr(call, job, compz, n, ilo, ihi, h, ldh, w, nullptr, z, ldz, work, lwork);
}

}  // namespace offblas
