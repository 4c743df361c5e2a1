#include "routines/gels.hpp"

#include "offload/verify/rounding.hpp"

namespace offblas {
namespace {

// Whether a column is so nearly a combination of those before it that the host might find a zero on
// the diagonal of R. `info` must then be the host's.
template <class Element>
bool has_doubtful_rank(const MatrixView& diagonal, const MatrixView& columns, Index rows) {
  const double noise =
      8 * std::sqrt(std::max(static_cast<double>(rows), 64.0)) * Limits<Element>::epsilon();
  for (Index col = 0; col < diagonal.rows; ++col) {
    if (size_of(get<Element>(diagonal, col, 0)) <=
        noise * size_of(get<Element>(columns, col, command::kProbeVectors)))
      return true;
  }
  return false;
}

}  // namespace

// As in LAPACK, tau lies at the front of the workspace.
Gels Gels::decode(Decoding& call, Flag trans, Number m, Number n, Number nrhs, In a, Number lda,
                  In b, Number ldb, In work, Number lwork) {
  const bool is_wide = m < n;
  const Index length = is_wide ? m : n;
  const MatrixView room = call.workspace(work, lwork, length + std::max<Index>(length, nrhs));
  if (nrhs == 0) call.handling = Handling::host_only;  // It does not factorise then.
  return {Geqrf::of(call, call.matrix(a, m, n, lda), work, room.row_range({length, room.rows}),
                    is_wide),
          call.matrix(b, is_wide ? n : m, nrhs, ldb), call.is_adjoint(trans) == is_wide};
}

std::array<Work, 2> Gels::work() const {
  Work solve = factorisation.q.work(b.cols);
  solve.flops *= static_cast<double>(4 * a.rows - a.cols) /
                 static_cast<double>(std::max<Index>(1, 4 * a.rows - 2 * a.cols));
  return {factorisation.work()[0], solve};
}

Gels::Results Gels::run(Stream& stream) const {
  const DeviceQr factors = geqrf(stream, a);
  const DeviceReflectors q = of_g(factors.reflectors());
  const DeviceMatrix r = of_g(factors.r()), x = stream.allocate(b.rows, b.cols);
  const DeviceMatrix triangle = is_least_squares ? r : r.transposed().conjugate();
  const Range top{0, a.cols}, given{0, is_least_squares ? b.rows : a.cols};
  if (given.end < b.rows) stream.laset(x);
  const Probed sides = stream.upload(b.row_range(given), x.row_range(given));
  const auto reflect = [&] { q.ormqr(stream, is_least_squares, x); };
  const auto substitute = [&] { stream.trsm(triangle, x.row_range(top)); };

  is_least_squares ? reflect() : substitute();
  const DeviceMatrix halfway = stream.gemv(x.row_range(given), sides.probes);
  is_least_squares ? substitute() : reflect();

  const DeviceMatrix& by_b = sides.product.on_device;
  Results results{Geqrf::results_of(stream, factors),
                  stream.seal(x),
                  by_b,
                  stream.gemv(r.transposed(), factors.qr.probes),
                  {},
                  {},
                  {}};
  const DeviceMatrix solved = stream.gemv(x, sides.probes);
  results.by_rows.fill(stream.equation(by_b, sides.product));
  if (!is_least_squares) {
    results.substitution = stream.equation(stream.gemv(triangle, halfway), sides.product);
    results.reflection = stream.equation(solved, {q.reflected(stream, false, halfway)});
    return results;
  }
  results.reflection = stream.equation(halfway, {q.reflected(stream, true, by_b)});
  results.substitution = stream.equation(stream.gemv(triangle, solved.row_range(top)), {halfway});
  // The residual lies below the solution.
  if (const Range rest{top.end, b.rows}; !rest.is_empty())
    results.by_rows[1] = stream.equation(solved.row_range(rest), {halfway.row_range(rest)});
  return results;
}

Verdict Gels::check(Verifier& verifier, Results& results) const {
  const MatrixView columns = verifier.fetch(results.columns_of_r);
  if (const Verdict verdict = factorisation.check(verifier, results.factors);
      verdict != Verdict::right)
    return verdict;
  // LAPACK scales operands that lie near the ends of the range.
  const double least = safe_minimum(a.precision);
  const bool is_unusual =
      verifier.inputs().largest * least > 0.25 ||
      verifier.largest_terms(results.right_sides) < least * static_cast<double>(b.cols) ||
      with_element_type(a.precision, [&]<class Element>(Element) {
        return has_doubtful_rank<Element>(results.factors.checked_diagonal, columns, a.rows);
      });
  if (is_unusual) return Verdict::unusual;
  return first_failure({verifier.judge(results.by_rows[0]), verifier.judge(results.substitution),
                        verifier.judge_by_norm(results.reflection, /*has_low_rank=*/false),
                        verifier.judge(results.by_rows[1])});
}

void Gels::write(Commit& commit, const Results& results) const {
  factorisation.write(commit, results.factors);
  commit.write(results.x, b);
}

Index Gels::finish(const Progress& progress, const HostBlas& host) const {
  factorisation.finish(progress, host);
  const MatrixView x = b.col_range({progress.columns[1], b.cols});
  if (x.cols == 0) return 0;
  const Range top{0, a.cols};
  const MatrixView r = of_g(a.row_range(top).as_triangle(Structure::triangular, false));
  const auto reflect = [&] {
    const HostReflectors& q = factorisation.q;
    q.ormqr(host.lapack, is_least_squares, q.is_lq, x, workspace);
  };
  if (is_least_squares) reflect();
  host.run(in_place(Operation::triangular_solve, 1,
                    is_least_squares ? r : r.transposed().conjugate(), x.row_range(top)));
  if (is_least_squares) return 0;
  host.run(scaling(0, x.row_range({top.end, x.rows})));
  reflect();
  return 0;
}

}  // namespace offblas
