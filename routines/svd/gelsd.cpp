#include "routines/svd/gelsd.hpp"

#include "routines/condensed/transformation.hpp"

namespace offblas {
namespace {

// The smallest `lwork` that LAPACK's gelsd accepts for this problem.
Index min_lwork_of_gelsd(const Gelsd& problem) {
  const Index m = problem.a.rows, n = problem.a.cols, nrhs = problem.b.cols;
  const bool has_qr_first =
      !problem.is_wide && m >= static_cast<Index>(1.6 * static_cast<double>(n));
  const Index rows = has_qr_first ? n : m;
  if (is_complex(problem.a.precision)) return 2 * n + std::max(rows, n * nrhs);
  constexpr Index kLeaf = HostDriver::kLargestLeaf;
  const auto levels =
      std::max<Index>(0, static_cast<Index>(std::log2(static_cast<double>(n) / (kLeaf + 1))) + 1);
  const Index lalsd = n * (9 + 2 * kLeaf + 8 * levels + nrhs) + (kLeaf + 1) * (kLeaf + 1);
  return 3 * n + std::max(problem.is_wide ? n : rows, lalsd);
}

// Fills the square device matrix `to` with a diagonal matrix from the host, zeros included.
void upload_diagonal(Stream& stream, const Condensed& diagonal, const DeviceMatrix& to) {
  const HostMatrix values =
      stream.host_vector(to.rows, [&](Index i) { return diagonal.diagonal[i]; });
  stream.laset(to);
  stream.copy(stream.upload_vector(values).transposed(), to.diagonal());
}

}  // namespace

Gelsd decode_gelsd(Decoding& call, Number m, Number n, Number nrhs, In a, Number lda, In b,
                   Number ldb, In s, List<double> rcond, In rank, Room /*work*/, RoomSize lwork,
                   Room /*iwork*/) {
  const bool is_wide = m < n;
  const MatrixView matrix = call.matrix(a, m, n, lda);
  const MatrixView tall = is_wide ? matrix.transposed() : matrix;
  const MatrixView sides = call.matrix(b, is_wide ? n : m, nrhs, ldb);
  Gelsd problem{{}, tall, is_wide, sides, s, /*rcond=*/0, call.integers(rank)};
  if (problem.a.cols < 2 || nrhs < 1) call.handling = Handling::host_only;
  call.workspace(lwork, problem.a.cols < 2 ? 1 : min_lwork_of_gelsd(problem));
  const double given = call.real(rcond);
  problem.rcond = std::isgreater(given, 0) && given < 1 ? given : unit_roundoff(call.precision());
  return problem;
}

// The host's gelsd never forms the singular vectors, but applies their factors directly to the
// right-hand sides. So its work is that of an SVD without vectors, plus a product with B.
std::array<Work, 3> Gelsd::work() const {
  const DeviceSvd::Job values_only{.has_qr_first = a.rows * 5 >= a.cols * 8};
  std::array<Work, 3> steps = values_only.work(a, /*flops_per_vector=*/0);
  steps.back() = {
      .precision = a.precision,
      .family = Family::gemm,
      .m = a.rows,
      .n = b.cols,
      .k = a.cols,
      .flops = static_cast<double>(flops_per_term(a.precision) * 2 * (a.rows + a.cols)) *
               static_cast<double>(a.cols * b.cols),
      .bytes = 2 * b.stored_bytes(),
      // The host's lalsd solves the bidiagonal problem by divide and conquer, on one thread.
      .serial_flops = 120 * static_cast<double>(a.cols * a.cols)};
  return steps;
}

// A singular value within rounding error of the threshold might fall on its other side on the host,
// which would change the rank and the whole solution. `noise` estimates that rounding error, which
// on both host and device grows with the number of rows.
Condensed Gelsd::invert_values(Results& results) const {
  const DeviceSvd& svd = results.svd;
  const double threshold = rcond * svd.values.front();
  const double noise =
      4 * std::sqrt(static_cast<double>(a.rows)) * unit_roundoff(a.precision) * svd.values.front();
  std::vector<double> inverses;
  for (const double value : svd.values) {
    results.has_doubtful_rank |= std::abs(value - threshold) < noise;
    results.rank += value > threshold ? 1 : 0;
    inverses.push_back(value > threshold ? svd.factor / value : 0);
  }
  return Condensed::of_diagonal(std::move(inverses));
}

// A tall matrix is Q U S transpose(W), where Q comes from an initial QR factorisation, so the
// solution is x = conj(W) inverse(S) U' Q' b, with ' for the adjoint. A wide matrix is the
// transpose of that product, so x = conj(Q) conj(U) inverse(S) W' b. Each multiplication is checked
// by itself: a variable by_m holds the matrix m times the random probe vectors.
Gelsd::Results Gelsd::run(Stream& stream) const {
  Results results{DeviceSvd::of(stream, a, job())};
  DeviceSvd& svd = results.svd;
  if (svd.values.empty()) return results;
  const Condensed inverse = invert_values(results);
  if (results.has_doubtful_rank) return results;
  upload_diagonal(stream, inverse, svd.scratch);

  const Range top{0, a.cols}, rest{a.cols, a.rows}, given = is_wide ? top : Range{0, a.rows};
  const DeviceMatrix x = stream.allocate(b.rows, b.cols), y = stream.allocate(a.cols, b.cols),
                     z = stream.allocate(a.cols, b.cols);
  if (is_wide) stream.laset(x);
  const Probed sides = stream.upload(b.row_range(given), x.row_range(given));
  const auto probed = [&](const DeviceMatrix& matrix) {
    return stream.probe_product(matrix, sides.probes);
  };
  DeviceMatrix by_c = sides.product.on_device;
  results.equations.push_back(stream.arrived(sides));
  results.right_sides = results.equations.back().left;
  const Tolerance normwise{.measure = Tolerance::Measure::normwise,
                           .errors_add_up = results.rank < a.cols};
  if (svd.qr && !is_wide) {
    svd.qr->ormqr(stream, /*is_adjoint=*/true, x);
    by_c = probed(x);
    results.equations.push_back(stream.equation(
        by_c, {svd.qr->reflected(stream, /*is_adjoint=*/true, sides.product.on_device)}, normwise));
  }

  const Transformation first{(is_wide ? svd.w : svd.u).adjoint()},
      last{(is_wide ? svd.u : svd.w).conjugate()};
  first.apply(stream, x.row_range(top), y);
  Transformation{svd.scratch}.apply(stream, y, z);
  last.apply(stream, z, x.row_range(top));
  if (!is_wide) results.x = stream.seal(x);
  const DeviceMatrix by_y = probed(y), by_z = probed(z), by_x = probed(x);
  results.equations.push_back(first.equation(stream, by_c.row_range(top), by_y));
  results.equations.push_back(last.equation(stream, by_z, by_x.row_range(top)));
  if (is_wide && svd.qr) {
    const DeviceReflectors q = svd.qr->conjugate();
    q.ormqr(stream, /*is_adjoint=*/false, x);
    results.x = stream.seal(x);
    results.equations.push_back(stream.equation(
        probed(x), {q.reflected(stream, /*is_adjoint=*/false, by_x.row_range(top))}, normwise));
  } else if (!rest.is_empty()) {
    // The rows of x below the solution hold the least-squares residual, which the multiplications
    // since adjoint(Q) * b must have left unchanged.
    results.equations.push_back(stream.equation(by_x.row_range(rest), {by_c.row_range(rest)}));
  }
  svd.probe_vectors(stream);
  results.equations.push_back(stream.equation(by_z, {inverse.times(stream, by_y)}));
  return results;
}

Verdict Gelsd::check(Stream& stream, Results& results) const {
  if (results.has_doubtful_rank) return Verdict::unusual;
  if (const Verdict verdict = results.svd.judge(stream); verdict != Verdict::right) return verdict;
  // LAPACK's gelsd rescales right-hand sides that are close to overflow or underflow. The device
  // does not, so such calls go to the host.
  if (!unit_scale({.largest = largest_terms(results.right_sides.get())}, a.precision))
    return Verdict::unusual;
  return stream.judge(results.equations);
}

void Gelsd::write(Commit& commit, const Results& results) const {
  commit.store([&] {
    store_reals(results.svd.values, results.svd.factor, a.precision, s);
    rank.set(0, results.rank);
  });
  commit.overwrite_atomically(results.x, b);
}

}  // namespace offblas
