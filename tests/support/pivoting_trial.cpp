#include "tests/support/pivoting_trial.hpp"

#include <gtest/gtest.h>

#include <numeric>

#include "tests/support/blas_call.hpp"

namespace offblas::test {
namespace {

bool is_about_qr(const std::string& routine) {
  return routine.starts_with("ge") && routine != "gecon";
}

std::vector<Index> random_order(Index count, Random& random) {
  std::vector<Index> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (Index i = 1; i < count; ++i) std::swap(order[i], order[random.between(0, i)]);
  return order;
}

Dense small_noise(Index rows, Index cols, Precision precision, Random& random) {
  const long double scale = 0.05L / std::sqrt(static_cast<long double>(std::max(rows, cols)));
  return Dense::of(rows, cols,
                   [&](Index, Index) { return scale * Exact(random.value(precision)); });
}

// Noise around scattered blocks that call for each of Bunch and Kaufman's choices: a diagonal
// element as it stands, one that is swapped in, and a 2 x 2 pivot.
Dense indefinite_matrix(Index n, Precision precision, Random& random) {
  Dense a = small_noise(n, n, precision, random);
  const std::vector<Index> order = random_order(n, random);
  for (Index i = 0; i < n; ++i) {
    const Index kind = i + 1 < n ? random.between(0, 2) : 0, one = order[i];
    if (kind != 2) a(one, one) += random.pick(std::array{-1.5L, 1.5L});
    if (kind == 0) continue;
    const Index other = order[++i];
    a(std::max(one, other), std::min(one, other)) += 1;
  }
  return a;
}

// Columns that are nearly orthogonal, and whose lengths differ clearly.
Dense matrix_with_clear_pivots(Index m, Index n, Precision precision, Random& random) {
  Dense a = small_noise(m, n, precision, random);
  const std::vector<Index> rows = random_order(m, random), cols = random_order(n, random);
  for (Index i = 0; i < std::min(m, n); ++i)
    a(rows[i], cols[i]) += 1 + 0.05L * static_cast<long double>(i);
  return a;
}

void expect_near(const Dense& actual, const Dense& wanted, long double relative) {
  long double largest = 0;
  for (const Exact& value : wanted.values) largest = std::fmax(largest, std::abs(value));
  for (Index i = 0; i < std::ssize(wanted.values); ++i) {
    const Exact &ours = actual.values.at(i), &hosts = wanted.values[i];
    ASSERT_TRUE(ours == hosts ||
                (std::isnan(hosts.real()) ? std::isnan(ours.real())
                                          : std::abs(ours - hosts) <= relative * largest))
        << "(" << i % wanted.rows << ", " << i / wanted.rows << ") is " << ours << ", not "
        << hosts;
  }
}

}  // namespace

std::vector<std::string> pivoting_routines(Precision precision) {
  std::vector<std::string> all{"sytrf", "sytrs", "sysv",  "sytri", "sycon", "gecon",
                               "pocon", "trcon", "geqp3", "gelsy", "geqrt", "gemqrt"};
  if (is_complex(precision)) all.insert(all.end(), {"SYtrf", "SYtrs", "SYsv", "SYtri", "SYcon"});
  return all;
}

PivotingTrial::PivotingTrial(std::string routine, Precision precision, Index m, Index n,
                             Random& random)
    : matrix(is_about_qr(routine) ? matrix_with_clear_pivots(m, n, precision, random)
                                  : indefinite_matrix(m, precision, random)),
      sides(random_matrix(routine == "gelsy" ? std::max(m, n) : m, is_about_qr(routine) ? 11 : n,
                          precision, random)),
      fixed_columns(n),
      uplo(random.letter("LU")),
      norm(random.letter("1OI")),
      rcond(is_double(precision) ? 1e-9 : 1e-4),
      roundings(100 + 10 * std::max(m, n)),
      routine_(std::move(routine)),
      precision_(precision),
      diag_(random.letter("NU")),
      side_(random.letter("LR")),
      trans_(random.letter(is_complex(precision) ? "NC" : "NT")),
      block_(random.between(1, std::min(m, n))) {
  if (routine_ == "pocon" || routine_ == "trcon") {
    for (Index i = 0; i < m; ++i) matrix(i, i) = 2 + std::abs(matrix(i, i));
  }
}

// The matrix as the caller stores it before any factorisation, with NaN in an unused triangle.
Dense PivotingTrial::stored_matrix() const {
  Dense rounded = rounded_to(precision_, matrix);
  if (is_about_qr(routine_)) return rounded;
  const Dense whole = !routine_.starts_with("SY")
                          ? hermitian_from(rounded)
                          : Dense::of(matrix.rows, matrix.rows, [&](Index row, Index col) {
                              return rounded(std::max(row, col), std::min(row, col));
                            });
  return routine_ == "gecon" ? whole : triangle_of(whole, uplo);
}

PivotingAnswer PivotingTrial::call_for_square(void* library, Spelling own,
                                              const Hook& just_before) const {
  const Index n = matrix.rows;
  const std::string family = routine_.substr(0, 2), job = routine_.substr(2);
  PivotingAnswer answer{.pivots = std::vector<std::int32_t>(n + 1)};
  std::int32_t* ipiv = answer.pivots.data();
  const LapackMatrix factors(precision_, stored_matrix()), work(precision_, 64 * n + 4);
  if (job != "trf" && job != "sv" && family != "tr") {
    LapackCall factorise(family + "trf", precision_);
    family == "ge" ? factorise.pass(n, n, factors, ipiv) : factorise.pass(uplo, n, factors);
    if (family != "ge" && family != "po") factorise.pass(ipiv, work.data(), 64 * n);
    factorise.run(openblas_library());
  }
  const LapackMatrix a(precision_, factors.read(), own.row_major),
      b(precision_, sides, own.row_major), estimate(reals_of(precision_), 1);
  std::vector<double> second_work(2 * n);
  constexpr double kNorm = 3;

  LapackCall call(routine_, precision_, own);
  if (job == "trf") call.pass(uplo, n, a, ipiv).pass_room(work.data(), 1);
  if (job == "trs" || job == "sv") call.pass(uplo, n, sides.cols, a, ipiv, b);
  if (job == "sv") call.pass_room(work.data(), 1);
  if (job == "tri") call.pass(uplo, n, a, ipiv).pass_room(work.data());
  if (job == "con") {
    const bool is_indefinite = family == "sy" || family == "SY";
    if (family == "tr") call.pass(norm, uplo, diag_, n, a);
    if (family == "ge" || family == "po") call.pass(family == "ge" ? norm : uplo, n, a, kNorm);
    if (is_indefinite) call.pass(uplo, n, a, ipiv, kNorm);
    call.pass(estimate.data()).pass_room(work.data());
    if (!is_indefinite || !is_complex(precision_)) call.pass_room(second_work.data());
  }
  answer.info = call.run(library, just_before);
  answer.matrices = {a.read(), b.read(), estimate.read()};
  return answer;
}

PivotingAnswer PivotingTrial::call_for_qr(void* library, Spelling own,
                                          const Hook& just_before) const {
  const Index m = matrix.rows, n = matrix.cols, length = std::min(m, n), nrhs = sides.cols;
  PivotingAnswer answer{.pivots = fixed_columns};
  const LapackMatrix input(precision_, stored_matrix()), triangles(precision_, block_, length),
      work(precision_, (block_ + 5) * (m + n + nrhs));
  if (routine_ == "gemqrt")
    LapackCall("geqrt", precision_)
        .pass(m, n, block_, input, triangles, work.data())
        .run(openblas_library());
  const Dense right_sides = routine_ == "gemqrt" && side_ == 'R' ? sides.op('T') : sides;
  const LapackMatrix a(precision_, input.read(), own.row_major),
      b(precision_, right_sides, own.row_major), t(precision_, triangles.read(), own.row_major),
      tau(precision_, length);
  std::vector<double> rwork(2 * n);

  LapackCall call(routine_, precision_, own);
  if (routine_ == "geqp3") call.pass(m, n, a, answer.pivots.data(), tau.data());
  if (routine_ == "gelsy") call.pass(m, n, nrhs, a, b, answer.pivots.data(), rcond, &answer.rank);
  if (routine_ == "geqrt") call.pass(m, n, block_, a, t);
  if (routine_ == "gemqrt")
    call.pass(side_, trans_, right_sides.rows, right_sides.cols, length, block_, a, t, b);
  call.pass_room(work.data());
  if (!routine_.ends_with("qrt")) {
    call.pass_room(3 * n + 1 + (routine_ == "gelsy" ? 2 * length + nrhs : 0));
    if (is_complex(precision_)) call.pass_room(rwork.data());
  }
  answer.info = call.run(library, just_before);
  answer.matrices = {a.read(), b.read(), t.read(), tau.read()};
  return answer;
}

PivotingAnswer PivotingTrial::call(void* library, const Hook& just_before) const {
  const Spelling own = library == offblas_library() ? spelling : Spelling{};
  return is_about_qr(routine_) ? call_for_qr(library, own, just_before)
                               : call_for_square(library, own, just_before);
}

PivotingAnswer PivotingTrial::check(const Hook& just_before) const {
  SCOPED_TRACE(testing::Message() << lapack_name(routine_, precision_) << " " << uplo << norm
                                  << diag_ << side_ << trans_ << " " << matrix.rows << " x "
                                  << matrix.cols << ", way " << static_cast<int>(spelling.way)
                                  << (spelling.row_major ? " by rows" : ""));
  const PivotingAnswer hosts = call(openblas_library());
  PivotingAnswer ours = call(offblas_library(), just_before);
  EXPECT_EQ(ours.info, hosts.info);
  EXPECT_EQ(ours.rank, hosts.rank);
  EXPECT_EQ(ours.pivots, hosts.pivots);
  for (std::size_t i = 0; i < hosts.matrices.size(); ++i) {
    SCOPED_TRACE(testing::Message() << "output " << i);
    expect_near(ours.matrices[i], hosts.matrices[i], roundings * roundoff_in(precision_));
  }
  return ours;
}

}  // namespace offblas::test
