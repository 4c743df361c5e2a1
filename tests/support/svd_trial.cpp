#include "tests/support/svd_trial.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "tests/support/blas_call.hpp"

namespace offblas::test {

SvdTrial::SvdTrial(std::string jobs, Precision precision, Index m, Index n, Random& random)
    : matrix(random_matrix(m, n, precision, random)),
      sides(random_matrix(m, jobs.empty() ? random.between(1, 9) : 0, precision, random)),
      lwork(6 * std::min(m, n) * std::min(m, n) + 200 * (m + n) + 1000),
      jobs_(std::move(jobs)),
      precision_(precision) {}

SpectralAnswer SvdTrial::call(void* library, const Hook& just_before,
                              const Hook& just_after) const {
  const Index m = matrix.rows, n = matrix.cols, length = std::min(m, n);
  const Spelling own = library == offblas_library() ? spelling : Spelling{};
  std::string jobs = jobs_.size() == 2 ? jobs_ : jobs_.empty() ? "NN" : jobs_ + jobs_;
  if (jobs == "OO") jobs[m < n ? 0 : 1] = 'S';
  const Dense whole = rounded_to(precision_, matrix);
  const Dense padded = Dense::of(std::max(m, n), sides.cols, [&](Index row, Index col) {
    return row < m ? sides(row, col) : 7;
  });
  const LapackMatrix a(precision_, whole, own.row_major), b(precision_, padded, own.row_major),
      u(precision_, m, jobs[0] == 'A' ? m : length, own.row_major),
      vt(precision_, jobs[1] == 'A' ? n : length, n, own.row_major),
      s(reals_of(precision_), length), work(precision_, lwork);
  std::vector<double> rwork(5 * length * (length + m + n) + 200 * length + 3000);
  std::vector<std::int32_t> iwork(60 * length);

  LapackCall call(driver(), precision_, own);
  for (const char job : jobs_) call.pass(job);
  jobs_.empty() ? call.pass(m, n, sides.cols, a, b, s.data(), rcond, &rank)
                : call.pass(m, n, a, s.data(), u, vt);
  call.pass_room(work.data(), lwork);
  if (is_complex(precision_)) call.pass_room(rwork.data());
  if (driver() != "gesvd") call.pass_room(iwork.data());
  if (driver() == "gesvd" && own.way == Way::lapacke) call.pass(rwork.data());  // Its `superb`.
  SpectralAnswer answer{call.run(library, just_before, just_after)};
  if (answer.info != 0 || wants_info_only) return answer;
  answer.lwork = own.way == Way::lapacke ? 1 : work.get(0, 0).real();
  answer.values = s.reals();
  if (jobs_.empty()) {
    measure_solution(answer, whole, b.read());
    return answer;
  }
  const auto vectors = [&](char job, const LapackMatrix& own_place) -> std::optional<Dense> {
    const Dense there = own_place.read();
    if (job == 'A' || job == 'S') return there;
    EXPECT_TRUE(std::isnan(there(0, 0).real()));
    return job == 'O' ? std::optional(a.read().corner(there.rows, there.cols)) : std::nullopt;
  };
  std::optional<Dense> v = vectors(jobs[1], vt);
  if (v) answer.vectors = *v = v->op('C');
  const std::optional<Dense> left = vectors(jobs[0], u);
  if (left) answer.left_vectors = *left;
  measure(answer, whole, left, v);
  return answer;
}

// Without the other side, each vector must be one of the Gram matrix.
void SvdTrial::measure(SpectralAnswer& answer, const Dense& a, const std::optional<Dense>& u,
                       const std::optional<Dense>& v) const {
  const long double norm = answer.norm_with(a) > 0 ? answer.norm_with(a) : 1;
  const auto first = [&](const Dense& vectors) {
    return vectors.corner(vectors.rows, std::ssize(answer.values));
  };
  const auto measure_side = [&](const Dense& op, const Dense& own,
                                const std::optional<Dense>& other) {
    const Dense image = op * first(own),
                scaled = scaled_columns(first(other.value_or(own)), answer.values);
    const long double residual =
        other ? longest_column(image - scaled)
              : longest_column(op.op('C') * image - scaled_columns(scaled, answer.values)) / norm;
    // Sums keep a NaN.
    answer.residual += residual / (norm * roundoff_in(precision_));
    answer.orthogonality += orthogonality_error(own, own, precision_);
  };
  if (u) measure_side(a.op('C'), *u, v);
  if (v) measure_side(a, *v, u);
}

// The residual is orthogonal to the columns, and its length is also that of the rows below x.
void SvdTrial::measure_solution(SpectralAnswer& answer, const Dense& a, const Dense& b) const {
  answer.vectors = b.corner(a.cols, b.cols);
  const Dense residual = rounded_to(precision_, sides) - a * answer.vectors;
  const long double norm = answer.values.front();
  const long double rounding =
      roundoff_in(precision_) * (norm * longest_column(answer.vectors) + longest_column(sides));
  answer.residual = longest_column(a.op('C') * residual) / (norm * rounding);
  if (rank < a.cols) return;
  const Dense below = Dense::of(a.rows - a.cols, b.cols,
                                [&](Index row, Index col) { return b(a.cols + row, col); });
  EXPECT_LE(std::abs(longest_column(below) - longest_column(residual)), (30 + a.rows) * rounding);
}

SpectralAnswer SvdTrial::check(const Hook& just_before, const Hook& just_after) const {
  SCOPED_TRACE(testing::Message() << lapack_name(driver(), precision_) << " " << jobs_ << " "
                                  << matrix.rows << "x" << matrix.cols << ", way "
                                  << static_cast<int>(spelling.way)
                                  << (spelling.row_major ? " by rows" : ""));
  const SpectralAnswer hosts = call(openblas_library());
  const Index hosts_rank = rank;
  SpectralAnswer ours = call(offblas_library(), just_before, just_after);
  ours.expect_as_good_as(hosts, matrix, precision_);
  EXPECT_TRUE(std::ranges::is_sorted(ours.values, std::greater()));
  EXPECT_EQ(rank, hosts_rank);
  if (jobs_.empty() && rank > 0) {
    const long double condition = hosts.values[0] / hosts.values[rank - 1];
    EXPECT_LE(longest_column(ours.vectors - hosts.vectors),
              100 * roundoff_in(precision_) * condition *
                  (longest_column(hosts.vectors) + longest_column(sides) / hosts.values[rank - 1]));
  }
  return ours;
}

Index SvdTrial::least_lwork(void* library) {
  const Index ample = lwork;
  Index refused = 0, accepted = ample;
  while (accepted - refused > 1) {
    lwork = (refused + accepted) / 2;
    (call(library).info < 0 ? refused : accepted) = lwork;
  }
  lwork = ample;
  return accepted;
}

}  // namespace offblas::test
