#pragma once

#include "offload/device_blas/lapack_routine.hpp"
#include "routines/qr/reflectors.hpp"

namespace offblas {

// LAPACK's ormqr and unmqr: c = op(Q) * c, where Q is given as Householder reflectors. The device
// always multiplies from the left, so a call with side = 'R' runs on the transpose of c.
struct Ormqr {
  static constexpr const char* kHostRoutines = "ormqr";

  // Restates a product of Q with the matrix `callers`, from either side, as a product from the left
  // with reflectors in QR form. Transposing the product conjugates Q, and so does the LQ form.
  static Ormqr of(const HostReflectors& q, bool is_left, bool is_adjoint, const MatrixView& callers,
                  const MatrixView& workspace) {
    const bool is_conjugate = is_left == q.is_lq;
    return {q, is_adjoint != is_conjugate, is_conjugate, is_left ? callers : callers.transposed(),
            workspace};
  }
  template <bool kIsLq>
  static Ormqr decode_as(Decoding& call, Flag side, Flag trans, Number m, Number n, Number k, In a,
                         Number lda, In tau, In c, Number ldc, In work, Number lwork) {
    const bool is_left = call.is_left(side);
    const Number order = is_left ? m : n;
    call.require(k <= order, k.position);
    const MatrixView stored = kIsLq ? call.matrix(a, k, order, lda) : call.matrix(a, order, k, lda);
    return of(HostReflectors::decode(call, stored, k, tau, kIsLq), is_left, call.is_adjoint(trans),
              call.matrix(c, m, n, ldc), call.workspace(work, lwork, is_left ? n : m));
  }
  static constexpr auto decode = decode_as</*kIsLq=*/false>;

  std::array<Work, 1> work() const { return {q.work(c.cols)}; }
  // The operand that must be searched for NaN before a LAPACKE call runs on the device.
  std::array<MatrixView, 1> operands_to_scan_for_nan() const { return {q.v}; }

  Reflection run(Stream& stream) const {
    UploadedReflectors reflectors = q.upload(stream);
    if (is_conjugate) reflectors.on_device = reflectors.on_device.conjugate();
    const Probed x = stream.upload(c);
    reflectors.on_device.ormqr(stream, is_adjoint, x.matrix);
    Reflection product =
        Reflection::of(stream, reflectors, is_adjoint, x.matrix, x.probes, x.product.on_device);
    product.equations.insert(product.equations.begin(), stream.arrived(x));
    return product;
  }

  static Verdict check(Stream& stream, Reflection& product) { return product.judge(stream); }

  void write(Commit& commit, const Reflection& product) const { commit.write(product.result, c); }

  Index finish(const Progress& progress, const HostBlas& host) const {
    q.ormqr(host.lapack, is_adjoint, is_conjugate, c.col_range({progress.columns[0], c.cols}),
            workspace);
    return 0;
  }

  // Runs a product that does not fit in device memory as two smaller calls. It splits the columns
  // of c or the list of reflectors, whichever is longer.
  Index by_halves(const Parts& parts) const {
    const bool cuts_c = c.cols > a.cols;
    const Index all = cuts_c ? c.cols : a.cols;
    const auto run_half = [&](Range half) {
      run_part(parts, cuts_c ? Ormqr{q, is_adjoint, is_conjugate, c.col_range(half), workspace}
                             : Ormqr{q.part(half), is_adjoint, is_conjugate,
                                     c.row_range({half.begin, c.rows}), workspace});
    };
    for_each_part({0, all}, ceil_div(all, 2), run_half, /*backward=*/!is_adjoint);
    return 0;
  }

  HostReflectors q;
  // op(Q) is Q or its adjoint, and is then conjugated element by element if `is_conjugate`.
  bool is_adjoint, is_conjugate;
  MatrixView c, workspace;
  MatrixView a = q.v;
};

// LAPACK's ormlq and unmlq, which run as an Ormqr with the transposed reflectors.
struct Ormlq : Ormqr {
  static constexpr const char* kHostRoutines = "ormlq ormqr";
  static constexpr auto decode = decode_as</*kIsLq=*/true>;
};

}  // namespace offblas
