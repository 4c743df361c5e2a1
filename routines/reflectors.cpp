#include "routines/reflectors.hpp"

#include "offload/verify/rounding.hpp"
#include "routines/host_workspace.hpp"

namespace offblas {
namespace {

// An LQ that lies by rows is a QR that lies by columns, but for the conjugates of tau.
void ormlq_as_ormqr(const HostReflectors& q, const Lapack& lapack, bool is_adjoint,
                    const MatrixView& c, const MatrixView& room) {
  constexpr Index kAtOnce = 256;
  with_element_type(c.precision, [&]<class Element>(Element) {
    const auto apply = [&](Range some) {
      const HostReflectors own = q.part(some);
      std::array<Element, kAtOnce> tau{};
      for (Index i = 0; i < some.size(); ++i) tau[i] = get<Element>(own.tau, i, 0);
      lapack.call("ormqr", 'L', is_adjoint ? adjoint_flag(c.precision) : 'N', own.v.rows, c.cols,
                  some.size(), own.v, tau.data(), c.row_range({some.begin, c.rows}), room.data,
                  room.rows);
    };
    for_each_part({0, q.v.cols}, kAtOnce, apply, /*backward=*/!is_adjoint);
  });
}

}  // namespace

// Together the adjoints of the reflectors V take V * inverse(S) * adjoint(V) * c from c, where S is
// the lower triangle of adjoint(V) * V with 1 / conj(tau) on its diagonal. They themselves do so
// with the adjoint of S.
BlockUpdate DeviceReflectors::larft(Stream& stream, Range source, bool is_adjoint,
                                    Index slot) const {
  const DeviceMatrix own =
      v.block({{source.begin, v.rows}, source}).as_triangle(Structure::unit_triangular, true);
  const DeviceMatrix s = stream.scratch_matrix(source.size(), source.size(), Scratch::gram, slot);
  BlockUpdate update{source};
  update.below = stream.pack(own, Scratch::below, slot);
  update.adjoint = stream.pack(own.transposed().conjugate(), Scratch::adjoint, slot);
  stream.project(update.adjoint, own, s, 0, longest_sum);
  stream.copy(inverse_tau.col_range(source).transposed(), s.diagonal(), inverse_tau.conjugated);
  const DeviceMatrix lower = s.as_triangle(Structure::triangular, true);
  update.triangle =
      stream.pack(is_adjoint ? lower : lower.transposed().conjugate(), Scratch::triangle, slot);
  return update;
}

void larfb(Stream& stream, const BlockUpdate& update, bool is_adjoint, const DeviceMatrix& columns,
           Index slot, Index longest_sum) {
  const DeviceMatrix rows = columns.row_range({update.source.begin, columns.rows});
  const DeviceMatrix products =
      stream.scratch_matrix(update.source.size(), columns.cols, Scratch::products, slot);
  stream.project(update.adjoint, rows, products, slot, longest_sum);
  const PackedView weights =
      stream.solve_block(update.triangle, products, slot, /*is_lower=*/is_adjoint);
  stream.gemm({update.below, weights, rows, -1, 1}, slot);
}

void DeviceReflectors::ormqr(Stream& stream, bool is_adjoint, const DeviceMatrix& c,
                             bool is_c_identity) const {
  const Blocking& blocking = stream.blocking();
  const DeviceMatrix rows = is_backward ? c.rows_reversed() : c;
  Index turn = 0;
  const auto apply = [&](Range block) {
    const BlockUpdate update = larft(stream, block, is_adjoint, turn++ % kBlockSlots);
    for_each_part({is_c_identity ? block.begin : 0, c.cols}, blocking.strip, [&](Range cols) {
      larfb(stream, update, is_adjoint, rows.col_range(cols),
            1 + cols.begin / blocking.strip % (kStripSlots - 1), longest_projection);
    });
  };
  for_each_part({0, inverse_tau.cols}, blocking.block, apply, /*backward=*/!is_adjoint);
}

DeviceMatrix DeviceReflectors::reflected(Stream& stream, bool is_adjoint,
                                         const DeviceMatrix& product) const {
  const DeviceMatrix padded = stream.allocate_dense(v.rows, product.cols);
  if (product.rows < v.rows) stream.laset(padded);
  stream.copy(product, padded.row_range({0, product.rows}));
  ormqr(stream, is_adjoint, padded.col_range({0, command::kProbeVectors}));
  return padded;
}

void DeviceReflectors::suit_sums_to(const Magnitudes& pivots) {
  if (pivots.smallest < std::pow(unit_roundoff(v.precision), 2) * pivots.largest)
    longest_sum = longest_projection = kShortSum / 2;
}

MatrixView DeviceReflectors::share_with_host(Stream& stream) {
  MatrixView values = stream.host_vector(inverse_tau.cols);
  if (!stream.is_dry()) {
    values.data = stream.verifier().fetch(inverse_tau).data;
    stream.verifier().wait();
  }
  inverse_tau = stream.upload_vector(values);
  return values;
}

void store_tau(const MatrixView& inverse_tau, const MatrixView& tau) {
  with_element_type(tau.precision, [&]<class Element>(Element) {
    for (Index i = 0; i < tau.rows; ++i) {
      const Wide<Element> inverse = get<Element>(inverse_tau.conjugate(), i, 0);
      store(tau, i, 0,
            is_finite(inverse) ? static_cast<Element>(Wide<Element>{1} / inverse) : Element{});
    }
  });
}

Reflection Reflection::of(Stream& stream, const UploadedReflectors& q, bool is_adjoint,
                          const DeviceMatrix& result, const DeviceMatrix& probes,
                          const DeviceMatrix& before) {
  const Sealed sealed = stream.seal(result);
  const Equation residual = stream.equation(stream.gemv(result, probes),
                                            {q.on_device.reflected(stream, is_adjoint, before)});
  return {sealed, stream.unchanged(q.v), residual, before, q};
}

Verdict Reflection::judge(Verifier& verifier) const {
  const MatrixView arrived = verifier.fetch(q.on_device.inverse_tau);
  if (const Verdict verdict = verifier.judge(reflectors); verdict != Verdict::right) return verdict;
  if (std::memcmp(arrived.data, q.sent.data, q.sent.bytes()) != 0) return Verdict::wrong;
  // Any numbers can be passed as reflectors, but rounding is bounded only if Q is unitary.
  const long double growth = verifier.norm_of(residual.right.on_device) / verifier.norm_of(before);
  if (std::abs(growth - 1) > 0.01) return Verdict::unusual;
  return verifier.judge_by_norm(residual, /*has_low_rank=*/false);
}

HostReflectors HostReflectors::decode(const Decoding& call, const MatrixView& a, Index count,
                                      In tau, bool is_lq) {
  const MatrixView scalars = call.any_vector(tau, count, 1);
  return {(is_lq ? a.transposed() : a).col_range({0, count}), is_lq ? scalars.conjugate() : scalars,
          is_lq};
}

UploadedReflectors HostReflectors::upload(Stream& stream) const {
  const MatrixView sent = stream.host_vector(tau.rows);
  with_element_type(tau.precision, [&]<class Element>(Element) {
    for (Index i = 0; sent.data != nullptr && i < tau.rows; ++i) {
      const Element own = get<Element>(tau.conjugate(), is_ql ? tau.rows - 1 - i : i, 0);
      store(sent, i, 0, own == Element{} ? Element{Limits<Element>::infinity()} : Element{1} / own);
    }
  });
  const DeviceMatrix inverse_tau = stream.upload_vector(sent);
  const Probed columns = stream.upload(v.as_triangle(Structure::unit_triangular, !is_ql));
  const DeviceMatrix lower =
      is_ql ? columns.matrix.rows_reversed().cols_reversed() : columns.matrix;
  return {columns, {lower, inverse_tau, Stream::kLongestProjection, is_ql}, sent};
}

void HostReflectors::ormqr(const Lapack& lapack, bool is_adjoint, bool is_conjugate,
                           const MatrixView& c, const MatrixView& workspace) const {
  if (c.size() == 0 || v.cols == 0) return;
  const HostWorkspace room(workspace, 64 * (c.cols + 65));
  const bool is_left = is_conjugate == is_lq;
  // From the right, the unmlq of LAPACKE 3.11 is wrong for matrices that lie by rows.
  if (is_lq && !is_left && v.col_stride != 1)
    return ormlq_as_ormqr(*this, lapack, is_adjoint, c, room.view);
  const MatrixView callers = is_left ? c : c.transposed();
  lapack.call(is_lq   ? "ormlq"
              : is_ql ? "ormql"
                      : "ormqr",
              is_left ? 'L' : 'R', is_adjoint != is_conjugate ? adjoint_flag(c.precision) : 'N',
              callers.rows, callers.cols, v.cols, turned(v), tau.data, callers, room.view.data,
              room.view.rows);
}

Work HostReflectors::work(Index columns) const {
  const auto m = static_cast<double>(v.rows), k = static_cast<double>(v.cols);
  const auto n = static_cast<double>(columns);
  return {v.precision,
          Family::geqrf,
          v.rows,
          columns,
          v.cols,
          static_cast<double>(flops_per_term(v.precision)) * (2 * m - k) * k * n,
          static_cast<double>(element_bytes(v.precision)) * (k * (m - k / 2) + 2 * m * n)};
}

}  // namespace offblas
