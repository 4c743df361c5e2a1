#include "tests/support/eigen_trial.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "tests/support/blas_call.hpp"

namespace offblas::test {
namespace {

struct LeastWorkspaces {
  Index work, reals, integers;
};

LeastWorkspaces least_workspaces(const std::string& driver, bool is_hermitian, bool has_vectors,
                                 Index n) {
  if (driver == "syev" || driver == "sygv") return {(is_hermitian ? 2 : 3) * n - 1, 3 * n, 1};
  if (driver.ends_with('x')) return {(is_hermitian ? 2 : 8) * n, 7 * n, 5 * n};
  if (driver == "syevr") return {(is_hermitian ? 2 : 26) * n, 24 * n, 10 * n};
  if (!has_vectors) return {is_hermitian ? n + 1 : 2 * n + 1, n, 1};
  return {is_hermitian ? 2 * n + n * n : 1 + 6 * n + 2 * n * n, 1 + 5 * n + 2 * n * n, 3 + 5 * n};
}

}  // namespace

long double SpectralAnswer::norm_with(const Dense& matrix) const {
  long double norm = longest_column(matrix);
  for (const long double value : values) norm = std::max(norm, std::abs(value));
  return norm;
}

void SpectralAnswer::expect_as_good_as(const SpectralAnswer& hosts, const Dense& matrix,
                                       Precision precision) const {
  EXPECT_EQ(info, hosts.info);
  EXPECT_GE(lwork, 1) << "the workspace begins with its best size";
  ASSERT_EQ(values.size(), hosts.values.size());
  const long double slack = (30 + 3.0L * std::max(matrix.rows, matrix.cols)) *
                            roundoff_in(precision) * hosts.norm_with(matrix);
  for (std::size_t i = 0; i < values.size(); ++i)
    EXPECT_LE(std::abs(values[i] - hosts.values[i]), slack) << "value " << i;
  // In a small matrix the host is often exact by luck.
  const long double luck = std::min(matrix.rows, matrix.cols) < 100 ? 12 : 2;
  EXPECT_LE(residual, 4 * std::max(hosts.residual, luck));
  EXPECT_LE(orthogonality, 4 * std::max(hosts.orthogonality, luck));
}

EigenTrial::EigenTrial(std::string driver, Precision precision, Index n, Random& random, char jobz)
    : matrix(random_matrix(n, n, precision, random)),
      definite(0, 0),
      itype(random.between(1, 3)),
      uplo(random.letter("LU")),
      iu(n),
      driver_(std::move(driver)),
      precision_(precision),
      jobz_(jobz) {
  if (!is_generalised()) return;
  definite = Dense::of(n, n, [&](Index row, Index col) {
    return row == col ? 1 : Exact(random.value(precision)) / (4 * std::sqrt(1.0L * n));
  });
}

SpectralAnswer EigenTrial::call(void* library, const Hook& just_before,
                                const Hook& just_after) const {
  const Index n = matrix.rows;
  const Spelling own = library == offblas_library() ? spelling : Spelling{};
  const bool has_range = driver_.ends_with('x') || driver_ == "syevr",
             is_hermitian = is_complex(precision_);
  const bool is_sized = driver_.ends_with('d') || driver_ == "syevr";
  const LeastWorkspaces least = least_workspaces(driver_, is_hermitian, jobz_ == 'V', n);
  const Dense whole = hermitian_from(rounded_to(precision_, matrix)),
              other = hermitian_from(rounded_to(precision_, definite));
  const LapackMatrix a(precision_, triangle_of(whole, uplo), own.row_major),
      b(precision_, triangle_of(other, uplo), own.row_major),
      z(precision_, n, range == 'I' ? iu - il + 1 : n, own.row_major), w(reals_of(precision_), n),
      work(precision_, least.work + n);
  std::vector<double> rwork(least.reals + n);
  std::vector<std::int32_t> iwork(least.integers + n), by_vector(2 * n + 1, -1);
  auto found = static_cast<std::int32_t>(n);

  LapackCall call(driver_, precision_, own);
  if (is_generalised()) call.pass(itype);
  has_range ? call.pass(jobz_, range, uplo, n, a) : call.pass(jobz_, uplo, n, a);
  if (is_generalised()) call.pass(b);
  has_range ? call.pass(vl, vu, il, iu, abstol, &found, w.data(), z) : call.pass(w.data());
  if (driver_ == "syevr") call.pass(by_vector.data());
  call.pass_room(work.data(), std::max<Index>(1, least.work) + lwork_change);
  if (is_hermitian)
    is_sized ? call.pass_room(rwork.data(), least.reals) : call.pass_room(rwork.data());
  if (is_sized) call.pass_room(iwork.data(), least.integers);
  if (driver_.ends_with('x')) call.pass_room(iwork.data()).pass(by_vector.data());
  SpectralAnswer answer{call.run(library, just_before, just_after)};
  answer.lwork = own.way == Way::lapacke ? 1 : work.reals()[0];
  if (answer.info != 0 || lwork_change != 0) return answer;

  answer.values = w.reals();
  answer.values.resize(found);
  if (is_generalised() && !std::isnan(longest_column(other))) {
    const Dense stored = uplo == 'L' ? b.read() : b.read().op('C');
    const Dense l =
        Dense::of(n, n, [&](Index row, Index col) { return row < col ? 0 : stored(row, col); });
    EXPECT_LE(longest_column(l * l.op('C') - other), (20 + n) * roundoff_in(precision_));
    EXPECT_TRUE(std::isnan(stored(0, n - 1).real()));
  }
  if (jobz_ == 'N') return answer;
  answer.vectors = (has_range ? z : a).read().corner(n, found);
  for (Index col = 0; col < found; ++col) {
    if (driver_.ends_with('x')) {
      EXPECT_EQ(by_vector[col], 0) << "ifail";
    } else if (driver_ == "syevr" && range == 'A' && n > 2) {
      EXPECT_TRUE(1 <= by_vector[2 * col] && by_vector[2 * col + 1] <= n) << "isuppz";
    }
  }
  measure(answer, whole, other);
  return answer;
}

void EigenTrial::measure(SpectralAnswer& answer, const Dense& a, const Dense& b) const {
  const Dense& v = answer.vectors;
  const Index type = is_generalised() ? itype : 0;
  const Dense weighted = type == 1 || type == 2 ? b * v : v, by_a = a * (type == 2 ? weighted : v);
  const Dense residual =
      (type == 3 ? b * by_a : by_a) - scaled_columns(type == 1 ? weighted : v, answer.values);
  const long double rounding = answer.norm_with(a) * roundoff_in(precision_);
  answer.residual = longest_column(residual) / (rounding > 0 ? rounding : 1);
  // Those of the third type are orthonormal in the inverse of B, and so make A diagonal.
  const auto value = [&](Index i) { return answer.values[i]; };
  answer.orthogonality =
      type == 3
          ? longest_column(v.op('C') * by_a - diagonal_matrix(v.cols, v.cols, value)) / rounding
          : orthogonality_error(v, weighted, precision_);
}

SpectralAnswer EigenTrial::check(const Hook& just_before, const Hook& just_after) const {
  SCOPED_TRACE(testing::Message() << lapack_name(driver_, precision_) << " " << itype << jobz_
                                  << range << uplo << " " << matrix.rows << ", way "
                                  << static_cast<int>(spelling.way)
                                  << (spelling.row_major ? " by rows" : ""));
  SpectralAnswer ours = call(offblas_library(), just_before, just_after);
  ours.expect_as_good_as(call(openblas_library()), hermitian_from(matrix), precision_);
  EXPECT_TRUE(std::ranges::is_sorted(ours.values));
  return ours;
}

}  // namespace offblas::test
