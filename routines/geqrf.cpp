#include "routines/geqrf.hpp"

#include "kernels/lapack/aux_layout.hpp"
#include "offload/verify/bounded_sum.hpp"
#include "routines/blocked_factorisation.hpp"
#include "routines/host_workspace.hpp"

namespace offblas {
namespace {

class BlockedQr final : public BlockedFactorisation {
 public:
  using BlockedFactorisation::BlockedFactorisation;

  const DeviceMatrix aux =
      stream_.allocate_dense(aux_per_column(Factorisation::qr), std::min(a_.rows, a_.cols));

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

  // As larfb.
  void apply(const BlockUpdate& update, Range cols, Index slot) override {
    const DeviceMatrix products =
        stream_.scratch_matrix(update.source.size(), cols.size(), Scratch::products, slot);
    stream_.project(update.adjoint, from_row(update.source.begin, cols), products, slot);
    subtract(update.below, stream_.solve_block(update.triangle, products, slot), cols, slot);
  }
};

// R must keep the angles and lengths of the sampled columns, and their reflectors be unitary.
template <class Element>
class QrJudge {
 public:
  QrJudge(const MatrixView& a, const Sample& cols, const MatrixView& tau)
      : a_(a), cols_(cols), tau_(tau) {}

  bool is_right() const {
    std::vector<double> tolerances;
    for (Index j = 0; j < cols_.lines.count; ++j) {
      const Sum<Element> own = change_between(j, j);
      if (!own.vanishes() || !is_unitary(j)) return false;
      tolerances.push_back(own.tolerance(1));
      for (Index i = 0; i < j && tolerances[j] >= 0; ++i) {
        if (tolerances[i] >= 0 && !is_within(change_between(i, j).value,
                                             std::sqrt(tolerances[i]) * std::sqrt(tolerances[j])))
          return false;
      }
    }
    return true;
  }

 private:
  // The inner product of two columns of R, less that of the original's.
  Sum<Element> change_between(Index i, Index j) const {
    const Index first = cols_.lines[i], second = cols_.lines[j];
    Sum<Element> change;
    for (Index k = 0; k < a_.rows; ++k)
      change.add(-conjugate_if(true, get<Element>(a_, k, first)), get<Element>(a_, k, second));
    for (Index k = 0; k < std::min(first + 1, tau_.rows); ++k)
      change.add(conjugate_if(true, get<Element>(cols_.values, k, i)),
                 get<Element>(cols_.values, k, j));
    return change;
  }

  bool is_unitary(Index j) const {
    const Index col = cols_.lines[j];
    if (col >= tau_.rows) return true;
    const Scalar tau(get<Element>(tau_, col, 0));
    Sum<Element> square;
    square.add(1, 1);
    for (Index k = col + 1; k < a_.rows; ++k)
      square.add(conjugate_if(true, get<Element>(cols_.values, k, j)),
                 get<Element>(cols_.values, k, j));
    return is_within(std::norm(tau) * square.value - 2 * tau.real(), square.tolerance(4));
  }

  const MatrixView& a_;
  const Sample& cols_;
  const MatrixView& tau_;
};

}  // namespace

DeviceMatrix geqrf(Stream& stream, const DeviceMatrix& a) {
  BlockedQr qr(stream, a);
  qr.emit(stream.blocking().strip);
  return qr.aux;
}

std::array<Work, 1> Geqrf::work() const {
  return {factorisation_work(Factorisation::qr, Family::geqrf, a, 2)};
}

Geqrf::Results Geqrf::run(Stream& stream) const {
  const DeviceMatrix qr = stream.upload(a);
  return {qr, geqrf(stream, qr)};
}

Verdict Geqrf::check(Verifier& verifier, Results& results) const {
  const MatrixView diagonal = verifier.fetch(results.qr.diagonal());
  results.checked_tau = tau_in(verifier.fetch_bytes(results.aux));
  const Sample cols = verifier.columns(results.qr, choose_lines(a.cols, lines_to_sample(a, 8)));
  verifier.wait();
  Magnitudes seen = magnitudes_of(diagonal);
  const bool is_near_underflow = seen.smallest < safe_minimum(a.precision);
  seen.merge(magnitudes_of(cols.values));
  if (!seen.is_finite()) return judge_non_finite(seen, verifier.inputs(), a.precision);
  const bool is_right = with_element_type(a.precision, [&]<class Element>(Element) {
    return QrJudge<Element>(a, cols, results.checked_tau).is_right();
  });
  return !is_right ? Verdict::wrong : is_near_underflow ? Verdict::unusual : Verdict::right;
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
