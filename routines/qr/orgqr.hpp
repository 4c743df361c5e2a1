#pragma once

#include "host/workspace.hpp"
#include "routines/qr/ormqr.hpp"

namespace offblas {

// LAPACK's orgqr and ungqr: overwrite the Householder reflectors of a QR factorisation with the
// leading columns of Q. The same code serves orglq, on the transposed matrix.
struct Orgqr {
  static constexpr const char* kHostRoutines = "orgqr ormqr";

  template <bool kIsLq>
  static Orgqr decode_as(Decoding& call, Number m, Number n, Number k, In a, Number lda, In tau,
                         In work, Number lwork) {
    const MatrixView callers = call.matrix(a, m, n, lda);
    const HostReflectors q = HostReflectors::decode(call, callers, call.size(k), tau, kIsLq);
    const MatrixView columns = q.transposed_if_lq(callers);
    call.require(columns.cols <= columns.rows, n.position);
    call.require(k <= columns.cols, k.position);
    return {columns, q, call.workspace(work, lwork, columns.cols)};
  }
  static constexpr auto decode = decode_as</*kIsLq=*/false>;

  std::array<Work, 1> work() const {
    // Q is formed by applying the reflectors to an identity, where reflector j does not change the
    // columns before column j. That saves flops compared with applying them to a full matrix.
    Work all = q.work(a.cols);
    const auto m = static_cast<double>(a.rows), k = static_cast<double>(q.v.cols);
    all.flops -= static_cast<double>(flops_per_term(a.precision)) * k * k * (m - 2 * k / 3);
    all.bytes -= a.stored_bytes();
    all.has_host_panels = true;
    return {all};
  }

  // LAPACKE rejects a NaN anywhere in `a`, but the device reads only the part that holds the
  // reflectors. `a` must therefore be searched for NaN before a LAPACKE call runs on the device.
  std::array<MatrixView, 1> operands_to_scan_for_nan() const { return {a}; }

  Reflection run(Stream& stream) const {
    const UploadedReflectors reflectors = q.upload(stream);
    const DeviceMatrix x = stream.allocate(a.rows, a.cols), probes = stream.fresh_probes(a.cols);
    stream.laset(x, /*is_unit=*/true);
    reflectors.on_device.ormqr(stream, /*is_adjoint=*/false, x, /*is_c_identity=*/true);
    return Reflection::of(stream, reflectors, /*is_adjoint=*/false, x, probes, probes);
  }

  static Verdict check(Stream& stream, Reflection& results) { return results.judge(stream); }

  // Writes Q from its last column to its first. Column j of Q depends only on the reflectors up to
  // j, so after a device fault the host still has the reflectors for the unwritten columns.
  void write(Commit& commit, const Reflection& results) const {
    commit.write(results.result, a, Order::backward);
  }

  Index finish(const Progress& progress, const HostBlas& host) const {
    const Index left = a.cols - progress.columns[0];
    if (left == 0) return 0;
    const HostWorkspace room(workspace, 64 * left);
    const MatrixView callers = q.transposed_if_lq(a.col_range({0, left}));
    return host.lapack.call(q.is_lq ? "orglq" : "orgqr", callers.rows, callers.cols,
                            std::min(left, q.v.cols), callers, q.tau.data, room.view.data,
                            room.view.rows);
  }

  // Forms a Q that does not fit in device memory as a sequence of smaller calls: the later columns
  // first, while the reflectors in the earlier columns are still there.
  Index by_halves(const Parts& parts) const {
    const Range first{0, q.v.cols / 2}, second{first.end, a.cols};
    run_part(parts, Orgqr{a.block({{first.end, a.rows}, second}), q.part({first.end, q.v.cols}),
                          workspace});
    run_part(parts, scaling(0, a.block({first, second})));
    run_part(parts, Ormqr{q.part(first), /*is_adjoint=*/false, /*is_conjugate=*/false,
                          a.col_range(second), workspace});
    return run_part(parts, Orgqr{a.col_range(first), q.part(first), workspace});
  }

  MatrixView a;
  HostReflectors q;
  MatrixView workspace;
};

// LAPACK's orglq and unglq, which run as an Orgqr of the transpose.
struct Orglq : Orgqr {
  static constexpr const char* kHostRoutines = "orglq ormlq ormqr";
  static constexpr auto decode = decode_as</*kIsLq=*/true>;
};

}  // namespace offblas
