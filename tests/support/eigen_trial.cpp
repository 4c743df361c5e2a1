#include "tests/support/eigen_trial.hpp"

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <deque>

#include "tests/support/blas_call.hpp"

namespace offblas::test {
namespace {

long double rounding_of(Precision precision) { return is_double(precision) ? 0x1p-53 : 0x1p-24; }

// The largest length of a column, or of an eigenvalue, is at most the 2-norm.
long double norm_from(const Dense& matrix, const std::vector<long double>& values) {
  long double norm = 0;
  for (const long double value : values) norm = std::max(norm, std::abs(value));
  for (Index col = 0; col < matrix.cols; ++col) {
    long double squares = 0;
    for (Index row = 0; row < matrix.rows; ++row) squares += std::norm(matrix(row, col));
    norm = std::max(norm, std::sqrt(squares));
  }
  return norm;
}

struct LeastWorkspaces {
  Index work, reals, integers;
};

LeastWorkspaces least_workspaces(const std::string& driver, bool is_hermitian, bool has_vectors,
                                 Index n) {
  if (driver == "syev") return {(is_hermitian ? 2 : 3) * n - 1, 3 * n, 1};
  if (driver == "syevx") return {(is_hermitian ? 2 : 8) * n, 7 * n, 5 * n};
  if (driver == "syevr") return {(is_hermitian ? 2 : 26) * n, 24 * n, 10 * n};
  if (!has_vectors) return {is_hermitian ? n + 1 : 2 * n + 1, n, 1};
  return {is_hermitian ? 2 * n + n * n : 1 + 6 * n + 2 * n * n, 1 + 5 * n + 2 * n * n, 3 + 5 * n};
}

}  // namespace

std::string eigen_name(const std::string& driver, Precision precision) {
  return letter_of(precision) + (is_complex(precision) ? "he" + driver.substr(2) : driver);
}

EigenTrial::EigenTrial(std::string driver, Precision precision, Index n, Random& random, char jobz)
    : matrix(n, n),
      uplo(random.letter("LU")),
      iu(n),
      driver_(std::move(driver)),
      precision_(precision),
      jobz_(jobz) {
  for (Exact& value : matrix.values) value = random.value(precision);
}

Dense EigenTrial::rounded() const {
  Dense whole = matrix;
  for (Index col = 0; col < whole.cols; ++col) {
    for (Index row = col; row < whole.rows; ++row) {
      const Exact value = row == col ? matrix(row, col).real() : matrix(row, col);
      whole(row, col) =
          is_double(precision_) ? Exact(Scalar(value)) : Exact(std::complex<float>(value));
      if (row != col) whole(col, row) = std::conj(whole(row, col));
    }
  }
  return whole;
}

EigenTrial::Answer EigenTrial::call(void* library, const Hook& just_before,
                                    const Hook& just_after) const {
  const Index n = matrix.rows;
  const Precision reals = is_double(precision_) ? Precision::f64 : Precision::f32;
  const bool has_range = driver_ == "syevx" || driver_ == "syevr";
  const bool is_hermitian = is_complex(precision_),
             is_sized = driver_ == "syevd" || driver_ == "syevr";
  const LeastWorkspaces least = least_workspaces(driver_, is_hermitian, jobz_ == 'V', n);
  // OpenBLAS reads past the ends of its operands.
  constexpr Index kSpare = 16;
  Random random(1);
  Matrix a(precision_, n + 1, n + 1, false, kSpare, random),
      z(precision_, n + 1, n + 1, false, 3, random), w(reals, n + kSpare, 1, false, 0, random),
      bounds(reals, 3, 1, false, 0, random),
      work(precision_, least.work + n + kSpare, 1, false, 0, random);
  const Dense whole = rounded();
  a.fill([&](Index row, Index col) {
    return std::max(row, col) < n && (uplo == 'L' ? row >= col : row <= col) ? whole(row, col)
                                                                             : NAN;
  });
  z.fill([](Index, Index) { return NAN; });
  bounds.fill([&](Index row, Index) { return row == 0 ? vl : row == 1 ? vu : 0; });
  std::vector<double> rwork(least.reals + kSpare);
  std::vector<std::int32_t> iwork(least.integers + kSpare), by_vector(2 * n + 1, -1);
  std::int32_t found = static_cast<std::int32_t>(n), info = 77;

  std::array<const void*, 27> words{};
  words.fill(
      reinterpret_cast<const void*>(1));  // NOLINT(performance-no-int-to-ptr): a flag's length.
  std::deque<Index> numbers;
  std::size_t count = 0;
  const auto pass = [&]<class... Values>(Values... values) {
    const auto address_of = [&]<class Value>(Value value) -> const void* {
      if constexpr (std::is_pointer_v<Value>) {
        return value;
      } else {
        return &numbers.emplace_back(value);
      }
    };
    ((words[count++] = address_of(values)), ...);
  };
  const auto bound = [&](Index i) {
    return static_cast<const std::byte*>(bounds.data()) + i * element_bytes(reals);
  };
  has_range ? pass(jobz_, range, uplo) : pass(jobz_, uplo);
  pass(n, a.data(), a.ld());
  has_range ? pass(bound(0), bound(1), il, iu, bound(2), &found, w.data(), z.data(), z.ld())
            : pass(w.data());
  if (driver_ == "syevr") pass(by_vector.data());
  pass(work.data(), std::max<Index>(1, least.work) + lwork_change);
  if (is_hermitian) is_sized ? pass(rwork.data(), least.reals) : pass(rwork.data());
  if (is_sized) pass(iwork.data(), least.integers);
  if (driver_ == "syevx") pass(iwork.data(), by_vector.data());
  pass(&info);
  void* function = dlsym(library, (eigen_name(driver_, precision_) + "_").c_str());
  if (just_before) just_before();
  std::apply(
      [&](auto... each) { reinterpret_cast<void (*)(decltype(each)...)>(function)(each...); },
      words);
  if (just_after) just_after();

  Answer answer{info, static_cast<Index>(work.get(0, 0).real())};
  EXPECT_TRUE(a.gaps_are_intact() && z.gaps_are_intact() && work.gaps_are_intact());
  if (info != 0 || lwork_change != 0) return answer;
  for (Index i = 0; i < found; ++i) answer.values.push_back(w.get(i, 0).real());
  if (jobz_ == 'N') return answer;
  const Matrix& vectors = has_range ? z : a;
  answer.vectors = Dense(n, found);
  for (Index col = 0; col < found; ++col) {
    for (Index row = 0; row < n; ++row) answer.vectors(row, col) = vectors.get(row, col);
    if (driver_ == "syevx") {
      EXPECT_EQ(by_vector[col], 0) << "ifail";
    } else if (driver_ == "syevr" && range == 'A' && n > 2) {
      EXPECT_TRUE(1 <= by_vector[2 * col] && by_vector[2 * col + 1] <= n) << "isuppz";
    }
  }
  EXPECT_TRUE(std::isnan(vectors.get(n, 0).real()) && std::isnan(vectors.get(0, found).real()));
  measure(answer);
  return answer;
}

void EigenTrial::measure(Answer& answer) const {
  const Dense a = rounded();
  const Dense& v = answer.vectors;
  const long double rounding = rounding_of(precision_), norm = norm_from(a, answer.values);
  // std::complex would check each product for NaN.
  const auto inner = [n = a.rows](const Exact* left, const Exact* right) {
    long double real = 0, imaginary = 0;
    for (Index i = 0; i < n; ++i) {
      real += left[i].real() * right[i].real() + left[i].imag() * right[i].imag();
      imaginary += left[i].real() * right[i].imag() - left[i].imag() * right[i].real();
    }
    return Exact(real, imaginary);
  };
  const auto raise = [](long double& most, long double value) {
    most = most >= value || std::isnan(most) ? most : value;
  };
  for (Index col = 0; col < v.cols; ++col) {
    long double residual = 0, overlap = 0;
    for (Index i = 0; i < a.rows; ++i) {
      residual += std::norm(inner(&a(0, i), &v(0, col)) - answer.values[col] * v(i, col));
      if (i < v.cols) overlap += std::norm(inner(&v(0, i), &v(0, col)) - Exact(i == col ? 1 : 0));
    }
    raise(answer.residual, norm > 0 ? std::sqrt(residual) / (norm * rounding) : residual);
    raise(answer.orthogonality, std::sqrt(overlap) / rounding);
  }
}

EigenTrial::Answer EigenTrial::check(const Hook& just_before, const Hook& just_after) const {
  SCOPED_TRACE(testing::Message() << eigen_name(driver_, precision_) << " " << jobz_ << range
                                  << uplo << " " << matrix.rows);
  Answer ours = call(offblas_library(), just_before, just_after);
  void* openblas = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_LOCAL);
  const Answer hosts = call(openblas);
  EXPECT_EQ(ours.info, hosts.info);
  EXPECT_GE(ours.lwork, 1) << "the workspace begins with its best size";
  EXPECT_EQ(ours.values.size(), hosts.values.size());
  EXPECT_TRUE(std::ranges::is_sorted(ours.values));
  const long double slack =
      (30 + 3.0L * matrix.rows) * rounding_of(precision_) * norm_from(rounded(), hosts.values);
  for (std::size_t i = 0; i < std::min(ours.values.size(), hosts.values.size()); ++i)
    EXPECT_LE(std::abs(ours.values[i] - hosts.values[i]), slack) << "value " << i;
  // In a small matrix the host is often exact by luck.
  const long double luck = matrix.rows < 100 ? 12 : 2;
  EXPECT_LE(ours.residual, 4 * std::max(hosts.residual, luck));
  EXPECT_LE(ours.orthogonality, 4 * std::max(hosts.orthogonality, luck));
  return ours;
}

}  // namespace offblas::test
