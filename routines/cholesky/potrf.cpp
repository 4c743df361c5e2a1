#include "routines/cholesky/potrf.hpp"

namespace offblas {
namespace {

// The panel and update steps of a right-looking blocked Cholesky factorisation, A = L * adjoint(L).
class BlockedCholesky final : public BlockedFactorisation {
 public:
  using BlockedFactorisation::BlockedFactorisation;

 private:
  void factorise_panel(Range cols) override {
    const DeviceMatrix square = a_.block({cols, cols});
    stream_.run(command::Panel{Factorisation::cholesky, square, square, cols.begin});
    if (cols.end == a_.rows) return;
    const DeviceMatrix l = square.conjugate().as_triangle(Structure::triangular, /*lower=*/true);
    stream_.solve_block(stream_.pack(Operand::left, l), rows_from(cols.end, cols).transposed());
  }

  BlockUpdate prepare(Range source) override {
    return {source, {}, stream_.pack(Operand::left, rows_from(source.end, source))};
  }

  void apply(const BlockUpdate& update, Range cols) override {
    const Range& source = update.source;
    // Only the rows from the diagonal down need the update, but a block of a packed operand must
    // start at a tile boundary. The extra rows lie above the diagonal, where nothing is ever read.
    const Index granule = stream_.blocking().kernel.granule();
    const Index skipped = (cols.begin - source.end) / granule * granule;
    subtract_product(update.below.block({skipped, update.below.rows}, {0, source.size()}),
                     stream_.pack(Operand::right, a_.block({cols, source}).conjugate()), cols);
  }
};

// Tells a matrix that is not positive definite from a device fault. When the device meets a pivot
// that is not positive, it stores the pivot itself on the diagonal, instead of its square root.
// `row` is the row of L that ends in that pivot. Returns whether the pivot equals, to rounding, the
// diagonal element of the input `lower` minus the sum of squares of the rest of the row.
template <class Element>
bool is_true_failed_pivot(const MatrixView& lower, const MatrixView& row) {
  const Index last = row.cols - 1;
  const WideReal<Element> wanted = std::real(get<Element>(lower, last, last));
  WideReal<Element> squares = 0;
  for (Index col = 0; col < last; ++col)
    squares += std::norm(Wide<Element>(get<Element>(row, 0, col)));
  const auto error = std::abs(wanted - squares - std::real(get<Element>(row, 0, last)));
  // A sum of squares this large may have overflowed on the device, which is no fault either.
  return !(error > 8 * rounding_noise(lower.precision, last) * (std::abs(wanted) + squares) +
                       safe_minimum(lower.precision)) ||
         squares > Limits<Element>::max() / 4;
}

// Whether some pivot is so small, relative to the input's diagonal element, that another order of
// operations could make it negative. LAPACK's `info` then depends on rounding, so the host must
// compute it. `diagonal` is that of the factor, and holds the square roots of the pivots.
bool has_doubtful_pivot(const MatrixView& lower, const MatrixView& diagonal) {
  const double noise = 2 * rounding_noise(lower.precision, lower.rows);
  for (Index i = 0; i < lower.rows; ++i) {
    const double root = size_of(element_at(diagonal, i, 0));
    const double input = element_at(lower, i, i).real();
    if (root * root <= std::max(safe_minimum(lower.precision), noise * input)) return true;
  }
  return false;
}

}  // namespace

// The stored triangle is uploaded as a Hermitian matrix, so that the product with the probe vectors
// covers the whole matrix, including the mirror image of that triangle.
Probed potrf(Stream& stream, const MatrixView& a) {
  BlockedCholesky cholesky(stream, as_lower(a).as_triangle(Structure::hermitian, /*lower=*/true));
  cholesky.emit(stream.blocking().triangle_strip(a.rows));
  Probed l = cholesky.input;
  l.matrix = l.matrix.as_triangle(Structure::triangular, /*lower=*/true);
  return l;
}

std::array<Work, 1> Potrf::work() const {
  return {factorisation_work(Factorisation::cholesky, Family::potrf, a, /*share=*/0.5)};
}

bool Potrf::is_plainly_unusual(const HostBlas& host) const {
  constexpr Index kLeading = 64;
  return with_element_type(a.precision, [&]<class Element>(Element) {
    for (Index i = 0; i < a.rows; ++i) {
      if (!std::isgreater(std::real(load<Element>(a, i, i)), 0)) return true;
    }
    // The host now factorises a copy of the leading block as a trial. A small matrix skips the
    // trial, which would take a noticeable share of the whole call's time.
    if (a.rows < 8 * kLeading) return false;
    std::vector<Element> leading(kLeading * kLeading);
    for (Index i = 0; i < kLeading * kLeading; ++i)
      leading[i] = load<Element>(a, i % kLeading, i / kLeading);
    const InsideHostBlas inside;
    return host.lapack.call("potrf", uplo_of(a), kLeading, leading.data(), kLeading) != 0;
  });
}

Potrf::Results Potrf::results_of(Stream& stream, const Probed& l) const {
  const Sealed factor = stream.seal(a.shape.lower ? l.matrix : l.matrix.transposed());
  const DeviceMatrix by_adjoint = stream.probe_product(l.matrix.adjoint(), l.probes);
  return {l.matrix, factor, stream.equation(stream.probe_product(l.matrix, by_adjoint), l.product)};
}

Verdict Potrf::check(Stream& stream, Results& results) const {
  const HostMatrix diagonal = stream.read(results.l.diagonal()).get();
  for (Index i = 0; i < a.rows; ++i) {
    if (element_at(diagonal, i, 0).real() > 0) continue;
    const HostMatrix row = stream.read(results.l.block({{i, i + 1}, {0, i + 1}})).get();
    return with_element_type(a.precision, [&]<class Element>(Element) {
      return is_true_failed_pivot<Element>(a, row) ? Verdict::unusual : Verdict::wrong;
    });
  }
  if (const Verdict verdict = stream.judge({&results.residual, 1}); verdict != Verdict::right)
    return verdict;
  if (!is_real(diagonal)) return Verdict::wrong;
  return has_doubtful_pivot(a, diagonal) ? Verdict::unusual : Verdict::right;
}

Index Potrf::factorise_trailing(const Cut& cut, bool has_whole_columns, const Parts& parts) const {
  const MatrixView l = as_lower(a.block({cut.finished, cut.finished}));
  const MatrixView top = as_lower(a).adjoint().block({cut.finished, cut.behind}).as_general();
  const MatrixView rest = a.block({cut.behind, cut.behind});
  if (!has_whole_columns) run_part(parts, in_place(Operation::triangular_solve, 1, l, top));
  const Structure mirrored = hermitian_structure(a.precision);
  run_part(parts,
           gemm_problem(-1, top.adjoint(), top, 1, rest.as_triangle(mirrored, a.shape.lower)));
  const Index info = run_part(parts, Potrf{rest});
  return info == 0 ? 0 : cut.finished.end + info;
}

Index Potrf::finish(const Progress& progress, const HostBlas& host) const {
  const Cut cut(a, progress.columns[0]);
  if (cut.behind.is_empty()) return 0;
  if (cut.finished.is_empty()) return host.lapack.call("potrf", uplo_of(a), a.rows, a);
  // A written column of a lower factor reaches the last row, so it includes its part of the
  // off-diagonal block. A written column of an upper factor ends at the diagonal, so the host must
  // still solve for that block.
  return factorise_trailing(cut, /*has_whole_columns=*/a.shape.lower, parts_on_host(host));
}

Index Potrf::by_halves(const Parts& parts) const {
  const Cut cut = Cut::in_half(a);
  const Index info = run_part(parts, Potrf{a.block({cut.finished, cut.finished})});
  return info != 0 ? info : factorise_trailing(cut, /*has_whole_columns=*/false, parts);
}

}  // namespace offblas
