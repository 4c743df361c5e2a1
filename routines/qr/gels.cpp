#include "routines/qr/gels.hpp"

namespace offblas {
namespace {

// Whether some column is so nearly a combination of the earlier ones that the host's rounding might
// leave an exact zero on the `diagonal` of R. gels reports such a zero in `info`, so the host must
// then compute the call.
bool has_doubtful_rank(const MatrixView& diagonal, const std::vector<double>& column_norms,
                       Index rows) {
  const double noise =
      16 * std::sqrt(std::max(static_cast<double>(rows), 64.0)) * unit_roundoff(diagonal.precision);
  for (Index col = 0; col < diagonal.rows; ++col) {
    if (size_of(element_at(diagonal, col, 0)) <= noise * column_norms[col]) return true;
  }
  return false;
}

}  // namespace

// gels has no `tau` argument. As in LAPACK, the scalar factors tau of the reflectors are kept at
// the front of the caller's workspace, and the rest of it serves as scratch memory.
Gels Gels::decode(Decoding& call, Flag trans, Number m, Number n, Number nrhs, In a, Number lda,
                  In b, Number ldb, In work, Number lwork) {
  const bool is_wide = m < n;
  const Index length = is_wide ? m : n;
  const MatrixView room = call.workspace(work, lwork, length + std::max<Index>(length, nrhs));
  // Without right-hand sides, LAPACK's gels does not factorise the matrix at all.
  if (nrhs == 0) call.handling = Handling::host_only;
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
  const DeviceReflectors q = conjugated_if_lq(factors.reflectors());
  const DeviceMatrix r = conjugated_if_lq(factors.r()), x = stream.allocate(b.rows, b.cols);
  const DeviceMatrix triangle = is_least_squares ? r : r.adjoint();
  const Range top{0, a.cols}, given{0, is_least_squares ? b.rows : a.cols};
  if (given.end < b.rows) stream.laset(x);
  const Probed sides = stream.upload(b.row_range(given), x.row_range(given));
  const auto reflect = [&] { q.ormqr(stream, is_least_squares, x); };
  const auto substitute = [&] { stream.trsm(triangle, x.row_range(top)); };

  // Least squares computes inverse(R) * adjoint(Q) * b, and minimum norm Q * inverse(adjoint(R)) *
  // b. The intermediate result is multiplied by the probe vectors, so that each step has its own
  // check.
  is_least_squares ? reflect() : substitute();
  const DeviceMatrix intermediate = stream.probe_product(x.row_range(given), sides.probes);
  is_least_squares ? substitute() : reflect();

  const DeviceMatrix& by_b = sides.product.on_device;
  Results results{
      .factors = Geqrf::results_of(stream, factors),
      .x = stream.seal(x),
      .right_sides = stream.read(by_b),
      .columns_of_r = stream.read(stream.probe_product(r.transposed(), factors.qr.probes)),
      .equations = {stream.arrived(sides)}};
  const auto require = [&](const DeviceMatrix& left, const ProbeProduct& right,
                           const Tolerance& tolerance = {}) {
    results.equations.push_back(stream.equation(left, right, tolerance));
  };
  const DeviceMatrix solved = stream.probe_product(x, sides.probes);
  if (!is_least_squares) {
    require(stream.probe_product(triangle, intermediate), sides.product);
    require(solved, {q.reflected(stream, /*is_adjoint=*/false, intermediate)},
            {Tolerance::Measure::normwise});
    return results;
  }
  require(stream.probe_product(triangle, solved.row_range(top)), {intermediate});
  require(intermediate, {q.reflected(stream, /*is_adjoint=*/true, by_b)},
          {Tolerance::Measure::normwise});
  // The rows of x below the solution hold the least-squares residual, which the triangular solve
  // must have left unchanged.
  if (const Range rest{top.end, b.rows}; !rest.is_empty())
    require(solved.row_range(rest), {intermediate.row_range(rest)});
  return results;
}

Verdict Gels::check(Stream& stream, Results& results) const {
  if (const Verdict verdict = factorisation.check(stream, results.factors);
      verdict != Verdict::right)
    return verdict;
  // LAPACK's gels rescales operands that are close to overflow or underflow. The device does not,
  // so such calls go to the host, as do those whose matrix may not have full rank.
  const double least = safe_minimum(a.precision);
  const bool is_unusual =
      stream.inputs().largest * least > 0.25 ||
      largest_terms(results.right_sides.get()) < least * static_cast<double>(b.cols) ||
      has_doubtful_rank(results.factors.diagonal.get(), sizes_of_terms(results.columns_of_r.get()),
                        a.rows);
  return is_unusual ? Verdict::unusual : stream.judge(results.equations);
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
  const MatrixView r =
      conjugated_if_lq(a.row_range(top).as_triangle(Structure::triangular, /*lower=*/false));
  const auto reflect = [&] {
    const HostReflectors& q = factorisation.q;
    q.ormqr(host.lapack, is_least_squares, q.is_lq, x, workspace);
  };
  if (is_least_squares) reflect();
  host.run(in_place(Operation::triangular_solve, 1, is_least_squares ? r : r.adjoint(),
                    x.row_range(top)));
  if (is_least_squares) return 0;
  host.run(scaling(0, x.row_range({top.end, x.rows})));
  reflect();
  return 0;
}

}  // namespace offblas
