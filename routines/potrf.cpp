#include "routines/potrf.hpp"

#include "offload/verify/bounded_sum.hpp"
#include "routines/blocked_factorisation.hpp"

namespace offblas {
namespace {

class BlockedCholesky final : public BlockedFactorisation {
 public:
  using BlockedFactorisation::BlockedFactorisation;

 private:
  void factorise_panel(Range cols) override {
    const DeviceMatrix square = a_.block({cols, cols});
    stream_.factorise_panel(Factorisation::cholesky, square, square, cols.begin);
    if (cols.end == a_.rows) return;
    const DeviceMatrix l = square.conjugate().as_triangle(Structure::triangular, true);
    stream_.solve_block(stream_.pack(l, Scratch::triangle, 0),
                        from_row(cols.end, cols).transposed(), 0);
  }

  BlockUpdate prepare(Range source, Index slot) override {
    return {source, {}, stream_.pack(from_row(source.end, source), Scratch::below, slot)};
  }

  void apply(const BlockUpdate& update, Range cols, Index slot) override {
    const Range& source = update.source;
    // Rows must begin with a tile. Those above the diagonal hold nothing that is ever read.
    const Index granule = stream_.blocking().kernel.granule();
    const Index skipped = (cols.begin - source.end) / granule * granule;
    subtract(update.below.block({skipped, update.below.rows}, {0, source.size()}),
             stream_.pack(a_.block({cols, source}).conjugate(), Scratch::known, slot), cols, slot);
  }
};

// By the residuals between the sampled rows. A pivot that was not positive, in column `definite`,
// is on the diagonal itself, in place of its root.
template <class Element>
bool is_cholesky_of(const MatrixView& lower, const Sample& rows, Index definite) {
  for (Index i = 0; i < rows.lines.count; ++i) {
    for (Index j = 0; j <= i; ++j) {
      const Index col = rows.lines[j];
      const Element wanted = get<Element>(lower, rows.lines[i], col);
      Sum<Element> residual;
      residual.add(-1, i == j ? Element(std::real(wanted)) : wanted);
      for (Index k = 0; k <= col; ++k) {
        residual.add(get<Element>(rows.values, i, k),
                     k == definite ? 1 : conjugate_if(true, get<Element>(rows.values, j, k)));
      }
      if (!residual.vanishes()) return false;
    }
  }
  return true;
}

// Another order of operations could make such a pivot negative, so `info` must be the host's.
template <class Element>
bool has_doubtful_pivot(const MatrixView& lower, const MatrixView& diagonal) {
  const double noise = 2 * rounding_noise<Element>(lower.rows);
  for (Index i = 0; i < lower.rows; ++i) {
    const double root = size_of(get<Element>(diagonal, i, 0));
    if (root * root <=
        std::max(safe_minimum(lower.precision), noise * std::real(get<Element>(lower, i, i))))
      return true;
  }
  return false;
}

}  // namespace

// The factor of a conjugate is the conjugate of the factor, so that flag can be left as it is.
void potrf(Stream& stream, const DeviceMatrix& a) {
  BlockedCholesky(stream, a.conjugated ? a.conjugate() : a)
      .emit(stream.blocking().triangle_strip(a.rows));
}

std::array<Work, 1> Potrf::work() const {
  return {factorisation_work(Factorisation::cholesky, Family::potrf, a, 0.5)};
}

bool Potrf::is_plainly_unusual(const HostBlas& host) const {
  constexpr Index kLeading = 64;
  return with_element_type(a.precision, [&]<class Element>(Element) {
    for (Index i = 0; i < a.rows; ++i) {
      if (!std::isgreater(std::real(load<Element>(a, i, i)), 0)) return true;
    }
    // In a small matrix the test would be a noticeable share of the work.
    if (a.rows < 8 * kLeading) return false;
    std::vector<Element> leading(kLeading * kLeading);
    for (Index i = 0; i < kLeading * kLeading; ++i)
      leading[i] = load<Element>(a, i % kLeading, i / kLeading);
    const InsideHostBlas inside;
    return host.lapack.call("potrf", uplo_of(a), kLeading, leading.data(), kLeading) != 0;
  });
}

Potrf::Results Potrf::run(Stream& stream) const {
  const DeviceMatrix l = stream.upload(as_lower(a));
  potrf(stream, l);
  return {l};
}

Verdict Potrf::check(Verifier& verifier, Results& results) const {
  const MatrixView diagonal = verifier.fetch(results.l.diagonal());
  verifier.wait();
  return with_element_type(a.precision, [&]<class Element>(Element) {
    Index definite = 0;
    while (definite < a.rows && std::real(get<Element>(diagonal, definite, 0)) > 0) ++definite;
    const Range computed{0, std::min(definite + 1, a.rows)};
    const Sample rows =
        verifier.rows(results.l.block({computed, computed}), lines_to_sample(a, 16));
    verifier.wait();
    Magnitudes seen = magnitudes_of(diagonal.block({computed, {0, 1}}));
    for (Index i = 0; i < rows.lines.count; ++i)
      seen.merge(magnitudes_of(rows.values.block({{i, i + 1}, {0, rows.lines[i]}})));
    if (!seen.is_finite()) return judge_non_finite(seen, verifier.inputs(), a.precision);
    if (!is_cholesky_of<Element>(as_lower(a), rows, definite)) return Verdict::wrong;
    return definite < a.rows || has_doubtful_pivot<Element>(a, diagonal) ? Verdict::unusual
                                                                         : Verdict::right;
  });
}

void Potrf::write(Commit& commit, const Results& results) const {
  commit.write(a.shape.lower ? results.l : results.l.transposed(), a);
}

Index Potrf::finish(const Progress& progress, const HostBlas& host) const {
  const Cut cut(a, progress.columns[0]);
  if (cut.behind.is_empty()) return 0;
  const MatrixView rest = a.block({cut.behind, cut.behind});
  if (!cut.before.is_empty()) {
    const MatrixView upper = as_lower(a).transposed().conjugate();
    const MatrixView top = upper.block({cut.before, cut.behind}).as_general();
    // Finished columns of a lower factor reach all the way down. Those of an upper one do not.
    if (!a.shape.lower)
      host.run(in_place(Operation::triangular_solve, 1, as_lower(a.block({cut.before, cut.before})),
                        top));
    const Structure mirrored =
        is_complex(a.precision) ? Structure::hermitian : Structure::symmetric;
    host.run({-1, 1, top.transposed().conjugate(), top, rest.as_triangle(mirrored, a.shape.lower)});
  }
  const Index info = host.lapack.call("potrf", uplo_of(a), rest.rows, rest.data, rest.col_stride);
  return info == 0 ? 0 : cut.before.end + info;
}

}  // namespace offblas
