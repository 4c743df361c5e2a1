#include "routines/qr/reflectors.hpp"

#include "host/workspace.hpp"

namespace offblas {
namespace {

// Applies the reflectors of a row-major LQ factorisation with the host's ormqr. In memory they are
// the reflectors of a column-major QR, except that each tau is conjugated, so the values of tau are
// copied and conjugated a few hundred at a time.
void ormlq_as_ormqr(const HostReflectors& q, const Lapack& lapack, bool is_adjoint,
                    const MatrixView& c, const MatrixView& room) {
  constexpr Index kReflectorsPerCall = 256;
  with_element_type(c.precision, [&]<class Element>(Element) {
    const auto apply = [&](Range some) {
      const HostReflectors own = q.part(some);
      std::array<Element, kReflectorsPerCall> tau{};
      for (Index i = 0; i < some.size(); ++i) tau[i] = get<Element>(own.tau, i, 0);
      lapack.call("ormqr", 'L', is_adjoint ? adjoint_flag(c.precision) : 'N', own.v.rows, c.cols,
                  some.size(), own.v, tau.data(), c.row_range({some.begin, c.rows}), room.data,
                  room.rows);
    };
    for_each_part({0, q.v.cols}, kReflectorsPerCall, apply, /*backward=*/!is_adjoint);
  });
}

// Computes result = adjoint * columns, where `adjoint` is the packed adjoint(V). To limit rounding
// errors, the inner dimension is divided so that no running sum has more than `longest_reals` real
// terms.
void project(Stream& stream, const PackedView& adjoint, const DeviceMatrix& columns,
             const DeviceMatrix& result, Index longest_reals) {
  const Blocking& blocking = stream.blocking();
  const Index longest_sum =
      std::max<Index>(longest_reals / parts(result.precision), blocking.kernel.tile_k);
  const PackedView right = stream.pack(Operand::right, columns.transposed());
  const Index tiles = tile_count(blocking.kernel, result.precision, result.rows, result.cols);
  const SplitK split =
      choose_split_k(adjoint.layout, tiles, adjoint.depth, blocking.units_for_split_k());
  const Index launch_depth = longest_sum * (split.tiles == tiles ? split.parts : 1);

  // When the inner dimension takes many kernel launches, their partial products are added in a tree
  // of subtotals. Whether memory is allocated for the subtotals depends on the inner dimension
  // alone and not on the data, so that the dry run, which plans the memory, has always reserved it.
  constexpr Index kLevels = 2, kLeastBranches = 16;
  const Index levels = adjoint.depth > kLeastBranches * kLongestProjection ? kLevels : 0;
  const DeviceMatrix subtotals = stream.allocate_dense(result.rows, levels * result.cols);
  const Index whole_launches = adjoint.depth / launch_depth;
  const Index branches =
      std::max<Index>(kLeastBranches, std::lround(std::cbrt(static_cast<double>(whole_launches))));

  // Computes in `to` the part of the product that comes from the range `depth` of the inner
  // dimension, using up to `levels_left` levels of subtotals.
  const std::function<void(Range, const DeviceMatrix&, Index)> add_up =
      [&](Range depth, const DeviceMatrix& to, Index levels_left) {
        const Index launches = ceil_div(depth.size(), launch_depth);
        const bool has_subtotals = levels_left > 0 && launches > branches;
        const Index step = launch_depth * (has_subtotals ? ceil_div(launches, branches) : 1);
        for_each_part(depth, step, [&](Range part) {
          const bool is_first = part.begin == depth.begin;
          if (!has_subtotals) {
            return stream.gemm({adjoint.block({0, adjoint.rows}, part),
                                right.block({0, right.rows}, part), to, /*alpha=*/1,
                                /*beta=*/is_first ? 0.0 : 1.0});
          }
          if (is_first) return add_up(part, to, levels_left - 1);
          const DeviceMatrix subtotal =
              subtotals.col_range(Range{0, to.cols}.shifted((levels_left - 1) * to.cols));
          add_up(part, subtotal, levels_left - 1);
          stream.run(command::Copy{.from = subtotal, .to = to, .adds = true});
        });
      };
  add_up({0, adjoint.depth}, result, levels);
}

}  // namespace

// With the Householder vectors V, adjoint(Q) * c = c - V * inverse(S) * adjoint(V) * c. Here S is
// the lower triangle of adjoint(V) * V, with 1 / conj(tau) on its diagonal. Q * c has the same form
// with adjoint(S) in place of S. So S takes the place of the inverse of LAPACK's factor T.
BlockUpdate DeviceReflectors::larft(Stream& stream, Range source, bool is_adjoint) const {
  const DeviceMatrix own = v.block({{source.begin, v.rows}, source})
                               .as_triangle(Structure::unit_triangular, /*lower=*/true);
  const BlockUpdate update{
      .source = source,
      .triangle = stream.allocate_packed(Operand::left, source.size(), source.size()),
      .below = stream.pack(Operand::left, own),
      .adjoint = stream.pack(Operand::left, own.adjoint())};
  const Arena::Scope scope(stream.arena());
  const DeviceMatrix s = stream.allocate_dense(source.size(), source.size());
  project(stream, update.adjoint, own, s, longest_sum);
  stream.copy(inverse_tau.col_range(source).transposed(), s.diagonal(), inverse_tau.conjugated);
  const DeviceMatrix lower = s.as_triangle(Structure::triangular, /*lower=*/true);
  stream.run(command::Pack{is_adjoint ? lower : lower.adjoint(), update.triangle});
  return update;
}

void larfb(Stream& stream, const BlockUpdate& update, bool is_adjoint, const DeviceMatrix& columns,
           Index longest_sum) {
  const DeviceMatrix rows = columns.row_range({update.source.begin, columns.rows});
  const DeviceMatrix products = stream.allocate_dense(update.source.size(), columns.cols);
  project(stream, update.adjoint, rows, products, longest_sum);
  const PackedView weights = stream.solve_block(update.triangle, products, /*is_lower=*/is_adjoint);
  stream.gemm({update.below, weights, rows, /*alpha=*/-1, /*beta=*/1});
}

void DeviceReflectors::ormqr(Stream& stream, bool is_adjoint, const DeviceMatrix& c,
                             bool is_c_identity) const {
  const Blocking& blocking = stream.blocking();
  const DeviceMatrix rows = is_backward ? c.rows_reversed() : c;
  const auto apply = [&](Range block) {
    const Arena::Scope scope(stream.arena(), Arena::Reuse::late);
    const BlockUpdate update = larft(stream, block, is_adjoint);
    const auto update_strip = [&](Range cols) {
      larfb(stream, update, is_adjoint, rows.col_range(cols), longest_projection);
    };
    stream.for_each_strip({is_c_identity ? block.begin : 0, c.cols}, blocking.strip, update_strip,
                          Stream::Strips::beside_critical_path);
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

void DeviceReflectors::shorten_sums_if_degenerate(const Magnitudes& pivots) {
  if (pivots.smallest < std::pow(unit_roundoff(v.precision), 2) * pivots.largest)
    longest_sum = longest_projection = kShortSum / 2;
}

HostMatrix DeviceReflectors::share_with_host(Stream& stream) {
  const Future fetched = stream.read(inverse_tau.transposed());
  HostMatrix values = stream.decide_on_host(fetched.values, [&] { return fetched.get(); });
  inverse_tau = stream.upload_vector(values);
  return values;
}

void store_tau(const MatrixView& inverse_tau, const MatrixView& tau) {
  with_element_type(tau.precision, [&]<class Element>(Element) {
    for (Index i = 0; i < tau.rows; ++i) {
      // The last row of a bidiagonal matrix needs no reflector, so the device has no value for it.
      // An infinite inverse gives that row the tau of zero that LAPACK returns.
      const Wide<Element> inverse =
          i < inverse_tau.rows ? get<Element>(inverse_tau.conjugate(), i, 0) : Element{INFINITY};
      store(tau, i, 0,
            is_finite(inverse) ? static_cast<Element>(Wide<Element>{1} / inverse) : Element{});
    }
  });
}

Reflection Reflection::of(Stream& stream, const UploadedReflectors& q, bool is_adjoint,
                          const DeviceMatrix& result, const DeviceMatrix& probes,
                          const DeviceMatrix& before) {
  const Sealed sealed = stream.seal(result);
  const Equation residual = stream.equation(stream.probe_product(result, probes),
                                            {q.on_device.reflected(stream, is_adjoint, before)},
                                            {Tolerance::Measure::normwise});
  return {.result = sealed,
          .equations = {stream.unchanged(q.v), residual},
          .before = stream.read(before),
          .arrived_inverse_tau = stream.read(q.on_device.inverse_tau),
          .sent_inverse_tau = q.sent};
}

Verdict Reflection::judge(const Stream& stream) const {
  const std::span all(equations);
  if (const Verdict verdict = stream.judge(all.first(all.size() - 1)); verdict != Verdict::right)
    return verdict;
  if (std::memcmp(arrived_inverse_tau.get().data, sent_inverse_tau.data,
                  sent_inverse_tau.bytes()) != 0)
    return Verdict::wrong;
  // A caller can pass any numbers as reflectors, but the error bound holds only if Q is unitary. If
  // Q has changed the norm of the probe vectors' product by over 1%, the host computes the call.
  const long double growth =
      norm_of_vectors(all.back().right.get()) / norm_of_vectors(before.get());
  return std::abs(growth - 1) > 0.01 ? Verdict::unusual : stream.judge(all.last(1));
}

HostReflectors HostReflectors::decode(const Decoding& call, const MatrixView& a, Index count,
                                      In tau, bool is_lq) {
  const MatrixView scalars = call.unchecked_vector(tau, count, 1);
  return {(is_lq ? a.transposed() : a).col_range({0, count}), is_lq ? scalars.conjugate() : scalars,
          is_lq};
}

UploadedReflectors HostReflectors::upload(Stream& stream) const {
  const HostMatrix sent = stream.host_vector(tau.rows, [&](Index i) {
    const Scalar own = element_at(tau.conjugate(), is_ql ? tau.rows - 1 - i : i, 0);
    return own == 0.0 ? INFINITY : 1.0 / own;
  });
  const DeviceMatrix inverse_tau = stream.upload_vector(sent);
  const Probed columns = stream.upload(v.as_triangle(Structure::unit_triangular, /*lower=*/!is_ql));
  const DeviceMatrix lower =
      is_ql ? columns.matrix.rows_reversed().cols_reversed() : columns.matrix;
  return {columns, {.v = lower, .inverse_tau = inverse_tau, .is_backward = is_ql}, sent};
}

void HostReflectors::ormqr(const Lapack& lapack, bool is_adjoint, bool is_conjugate,
                           const MatrixView& c, const MatrixView& workspace) const {
  if (c.size() == 0 || v.cols == 0) return;
  const HostWorkspace room(workspace, 64 * (c.cols + 65));
  // For a few columns, forming block reflectors takes longer than applying the reflectors one by
  // one. The least workspace makes LAPACK do the latter.
  constexpr Index kFewColumns = 8;
  const Index lwork = c.cols < kFewColumns ? c.cols : room.view.rows;
  const bool is_left = is_conjugate == is_lq;
  // Works around a bug in LAPACKE 3.11, whose unmlq gives wrong results for row-major matrices when
  // it multiplies from the right.
  if (is_lq && !is_left && v.col_stride != 1)
    return ormlq_as_ormqr(*this, lapack, is_adjoint, c, room.view);
  const MatrixView callers = is_left ? c : c.transposed();
  const char* routine = is_lq ? "ormlq" : is_ql ? "ormql" : "ormqr";
  lapack.call(routine, is_left ? 'L' : 'R',
              is_adjoint != is_conjugate ? adjoint_flag(c.precision) : 'N', callers.rows,
              callers.cols, v.cols, transposed_if_lq(v), tau.data, callers, room.view.data, lwork);
}

Work HostReflectors::work(Index columns) const {
  const auto m = static_cast<double>(v.rows), k = static_cast<double>(v.cols);
  const auto n = static_cast<double>(columns);
  return {.precision = v.precision,
          .family = Family::geqrf,
          .m = v.rows,
          .n = columns,
          .k = v.cols,
          .flops = static_cast<double>(flops_per_term(v.precision)) * (2 * m - k) * k * n,
          .bytes = static_cast<double>(element_bytes(v.precision)) * (k * (m - k / 2) + 2 * m * n)};
}

}  // namespace offblas
