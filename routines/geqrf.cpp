#include "routines/geqrf.hpp"

#include "kernels/lapack/aux_layout.hpp"
#include "offload/verify/rounding.hpp"
#include "routines/blocked_factorisation.hpp"
#include "routines/host_workspace.hpp"

namespace offblas {
namespace {

class BlockedQr final : public BlockedFactorisation {
 public:
  using BlockedFactorisation::BlockedFactorisation;

  const DeviceMatrix aux =
      stream_.allocate_dense(aux_per_column(Factorisation::qr), std::min(a_.rows, a_.cols));

  // columns = adjoint(Q) * columns, from the reflectors as they are stored.
  void reflect(const DeviceMatrix& columns) {
    Index turn = 0;
    for_each_part({0, aux.cols}, stream_.blocking().block,
                  [&](Range block) { larfb(prepare(block, turn++ % kBlockSlots), columns, 0); });
  }

 private:
  void factorise_panel(Range cols) override {
    stream_.factorise_panel(Factorisation::qr, from_row(cols.begin, cols),
                            aux.block({{0, aux.rows}, cols}), cols.begin);
  }

  // As larft: together the reflectors V take V * inverse(S) * adjoint(V) * c from c, where S is the
  // lower triangle of adjoint(V) * V with 1 / conj(tau) on its diagonal.
  BlockUpdate prepare(Range source, Index slot) override {
    const DeviceMatrix v =
        from_row(source.begin, source).as_triangle(Structure::unit_triangular, true);
    const DeviceMatrix s =
        stream_.scratch_matrix(source.size(), source.size(), Scratch::gram, slot);
    BlockUpdate update{source};
    update.below = stream_.pack(v, Scratch::below, slot);
    update.adjoint = stream_.pack(v.transposed().conjugate(), Scratch::adjoint, slot);
    stream_.project(update.adjoint, v, s, 0);
    stream_.copy(aux.block({{kInverseTauRow, kInverseTauRow + 1}, source}).transposed(),
                 s.diagonal());
    update.triangle =
        stream_.pack(s.as_triangle(Structure::triangular, true), Scratch::triangle, slot);
    return update;
  }

  void apply(const BlockUpdate& update, Range cols, Index slot) override {
    larfb(update, from_row(0, cols), slot);
  }

  void larfb(const BlockUpdate& update, const DeviceMatrix& columns, Index slot) {
    const DeviceMatrix rows =
        columns.block({{update.source.begin, columns.rows}, {0, columns.cols}});
    const DeviceMatrix products =
        stream_.scratch_matrix(update.source.size(), columns.cols, Scratch::products, slot);
    stream_.project(update.adjoint, rows, products, slot);
    stream_.gemm({update.below, stream_.solve_block(update.triangle, products, slot), rows, -1, 1},
                 slot);
  }
};

// The reflections use the inverse of tau, and the caller gets tau.
template <class Element>
bool has_matching_inverses(const MatrixView& aux) {
  for (Index col = 0; col < aux.cols; ++col) {
    const Scalar tau = get<Element>(aux, kTauRow, col),
                 inverse = get<Element>(aux, kInverseTauRow, col);
    const bool matches = tau == 0.0
                             ? std::isinf(inverse.real())
                             : size_of(std::conj(tau) * inverse - 1.0) < rounding_noise<Element>(1);
    if (!matches) return false;
  }
  return true;
}

}  // namespace

std::array<Work, 1> Geqrf::work() const {
  return {factorisation_work(Factorisation::qr, Family::geqrf, a, 2)};
}

Geqrf::Results Geqrf::run(Stream& stream) const {
  const Probed input = stream.upload(a);
  BlockedQr qr(stream, input.matrix);
  qr.emit(stream.blocking().strip);
  const Sealed sealed = stream.seal(input.matrix);
  const DeviceMatrix& by_a = input.product.on_device;
  const DeviceMatrix reflected = stream.allocate_dense(by_a.rows, by_a.cols);
  stream.copy(by_a, reflected);
  qr.reflect(reflected.block({{0, a.rows}, {0, command::kProbeVectors}}));
  const DeviceMatrix r = input.matrix.block({{0, qr.aux.cols}, {0, a.cols}});
  return {sealed, qr.aux, stream.equation(by_a, input.product),
          stream.equation(stream.gemv(r.as_triangle(Structure::triangular, false), input.probes),
                          {reflected})};
}

Verdict Geqrf::check(Verifier& verifier, Results& results) const {
  const MatrixView diagonal = verifier.fetch(results.qr.matrix.diagonal());
  const MatrixView aux = verifier.fetch(results.aux);
  results.checked_tau = tau_in(aux);
  verifier.wait();
  const Magnitudes pivots = magnitudes_of(diagonal);
  const bool has_low_rank = pivots.smallest < 16 * static_cast<double>(a.rows) *
                                                  unit_roundoff(a.precision) * pivots.largest;
  const Verdict verdict = first_failure(
      {verifier.judge(results.upload), verifier.judge_by_norm(results.residual, has_low_rank)});
  if (verdict != Verdict::right) return verdict;
  if (pivots.smallest < safe_minimum(a.precision)) return Verdict::unusual;
  return with_element_type(a.precision, [&]<class Element>(Element) {
    return is_real<Element>(diagonal) && has_matching_inverses<Element>(aux) ? Verdict::right
                                                                             : Verdict::wrong;
  });
}

void Geqrf::write(Commit& commit, const Results& results) const {
  for (Index i = 0; i < results.checked_tau.rows; ++i)
    std::memcpy(tau.at(i, 0), results.checked_tau.at(i, 0), element_bytes(a.precision));
  commit.write(results.qr, a);
}

Index Geqrf::finish(const Progress& progress, const HostBlas& host) const {
  const Cut cut(a, progress.columns[0]);
  if (cut.behind.is_empty()) return 0;
  const HostWorkspace room(workspace, 64 * (cut.behind.size() + 65));
  const MatrixView behind = a.block({cut.all_rows, cut.behind});
  host.lapack.call("ormqr", 'L', is_complex(a.precision) ? 'C' : 'T', behind.rows, behind.cols,
                   cut.before.end, a.data, a.col_stride, tau.data, behind.data, behind.col_stride,
                   room.view.data, room.view.rows);
  if (cut.later().is_empty()) return 0;
  const MatrixView rest = a.block({cut.below, cut.behind});
  return host.lapack.call("geqrf", rest.rows, rest.cols, rest.data, rest.col_stride,
                          tau.at(cut.before.end, 0), room.view.data, room.view.rows);
}

}  // namespace offblas
