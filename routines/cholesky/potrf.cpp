#include "routines/cholesky/potrf.hpp"

namespace offblas {
namespace {

class BlockedCholesky final : public BlockedFactorisation {
 public:
  using BlockedFactorisation::BlockedFactorisation;

 private:
  void factorise_panel(Range cols) override {
    const DeviceMatrix square = a_.block({cols, cols});
    stream_.run(command::Panel{Factorisation::cholesky, square, square, cols.begin});
    if (cols.end == a_.rows) return;
    const DeviceMatrix l = square.conjugate().as_triangle(Structure::triangular, true);
    stream_.solve_block(stream_.pack(Operand::left, l), from_row(cols.end, cols).transposed());
  }

  BlockUpdate prepare(Range source) override {
    return {source, {}, stream_.pack(Operand::left, from_row(source.end, source))};
  }

  void apply(const BlockUpdate& update, Range cols) override {
    const Range& source = update.source;
    // Rows must begin with a tile. Those above the diagonal hold nothing that is ever read.
    const Index granule = stream_.blocking().kernel.granule();
    const Index skipped = (cols.begin - source.end) / granule * granule;
    subtract(update.below.block({skipped, update.below.rows}, {0, source.size()}),
             stream_.pack(Operand::right, a_.block({cols, source}).conjugate()), cols);
  }
};

// A pivot that was not positive is on the diagonal itself, in place of its root, and ends the
// factorisation. It must be what the rest of its row leaves of the matrix's diagonal.
template <class Element>
bool is_pivot_of(const MatrixView& lower, const MatrixView& row) {
  const Index last = row.cols - 1;
  const WideReal<Element> wanted = std::real(get<Element>(lower, last, last));
  WideReal<Element> squares = 0;
  for (Index col = 0; col < last; ++col)
    squares += std::norm(Wide<Element>(get<Element>(row, 0, col)));
  const auto error = std::abs(wanted - squares - std::real(get<Element>(row, 0, last)));
  // Growth may have overflowed.
  return !(error > 8 * rounding_noise(lower.precision, last) * (std::abs(wanted) + squares) +
                       safe_minimum(lower.precision)) ||
         squares > Limits<Element>::max() / 4;
}

// Another order of operations could make such a pivot negative, so `info` must be the host's.
template <class Element>
bool has_doubtful_pivot(const MatrixView& lower, const MatrixView& diagonal) {
  const double noise = 2 * rounding_noise(lower.precision, lower.rows);
  for (Index i = 0; i < lower.rows; ++i) {
    const double root = size_of(get<Element>(diagonal, i, 0));
    if (root * root <=
        std::max(safe_minimum(lower.precision), noise * std::real(get<Element>(lower, i, i))))
      return true;
  }
  return false;
}

}  // namespace

// The host's product with the probes is that of the whole Hermitian matrix.
Probed potrf(Stream& stream, const MatrixView& a) {
  BlockedCholesky cholesky(stream, as_lower(a).as_triangle(Structure::hermitian, true));
  cholesky.emit(stream.blocking().triangle_strip(a.rows));
  Probed l = cholesky.input;
  l.matrix = l.matrix.as_triangle(Structure::triangular, true);
  return l;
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

Potrf::Results Potrf::run(Stream& stream) const { return results_of(stream, potrf(stream, a)); }

Potrf::Results Potrf::results_of(Stream& stream, const Probed& l) const {
  const Sealed factor = stream.seal(a.shape.lower ? l.matrix : l.matrix.transposed());
  const DeviceMatrix by_adjoint = stream.probe_product(l.matrix.adjoint(), l.probes);
  return {l.matrix, factor, stream.equation(stream.probe_product(l.matrix, by_adjoint), l.product)};
}

Verdict Potrf::check(Stream& stream, Results& results) const {
  const HostMatrix diagonal = stream.read(results.l.diagonal()).get();
  return with_element_type(a.precision, [&]<class Element>(Element) {
    Index definite = 0;
    while (definite < a.rows && std::real(get<Element>(diagonal, definite, 0)) > 0) ++definite;
    if (definite < a.rows) {
      const HostMatrix row =
          stream.read(results.l.block({{definite, definite + 1}, {0, definite + 1}})).get();
      return is_pivot_of<Element>(a, row) ? Verdict::unusual : Verdict::wrong;
    }
    if (const Verdict verdict = stream.judge({&results.residual, 1}); verdict != Verdict::right)
      return verdict;
    if (!is_real(diagonal)) return Verdict::wrong;
    return has_doubtful_pivot<Element>(a, diagonal) ? Verdict::unusual : Verdict::right;
  });
}

void Potrf::write(Commit& commit, const Results& results) const { commit.write(results.factor, a); }

Index Potrf::go_on(const Cut& cut, bool has_whole_columns, auto solve, auto factorise) const {
  const MatrixView rest = a.block({cut.behind, cut.behind});
  if (!cut.before.is_empty()) {
    const MatrixView upper = as_lower(a).adjoint();
    const MatrixView top = upper.block({cut.before, cut.behind}).as_general();
    if (!has_whole_columns)
      solve(in_place(Operation::triangular_solve, 1, as_lower(a.block({cut.before, cut.before})),
                     top));
    const Structure mirrored =
        is_complex(a.precision) ? Structure::hermitian : Structure::symmetric;
    solve(Problem{-1, 1, top.adjoint(), top, rest.as_triangle(mirrored, a.shape.lower)});
  }
  const Index info = factorise(Potrf{rest});
  return info == 0 ? 0 : cut.before.end + info;
}

Index Potrf::finish(const Progress& progress, const HostBlas& host) const {
  const Cut cut(a, progress.columns[0]);
  if (cut.behind.is_empty()) return 0;
  // Finished columns of a lower factor reach all the way down. Those of an upper one do not.
  return go_on(
      cut, a.shape.lower, [&](const Problem& problem) { host.run(problem); },
      [&](const Potrf& rest) {
        return host.lapack.call("potrf", uplo_of(a), rest.a.rows, rest.a);
      });
}

Index Potrf::by_halves(const Parts& parts) const {
  const Cut cut = Cut::in_half(a);
  const auto run = [&](const auto& step) { return run_part(parts, step); };
  const Index info = run(Potrf{a.block({cut.before, cut.before})});
  return info != 0 ? info : go_on(cut, /*has_whole_columns=*/false, run, run);
}

}  // namespace offblas
