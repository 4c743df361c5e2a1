#include "tests/support/solver_trial.hpp"

#include <gtest/gtest.h>

#include <cstring>

namespace offblas::test {
namespace {

constexpr Index kUnwritten = 0x7777777777777777;
constexpr Index kOverread = 4;  // OpenBLAS's gemv reads past the end of a workspace.

long double norm_of(const Dense& matrix) {
  long double sum = 0;
  for (const Exact& value : matrix.values) sum += std::norm(value);
  return std::sqrt(sum);
}

Interface fortran_interface(Random& random) {
  // The 64-bit names need a LAPACK of that width, which the NumPy wheel's tests have.
  return {.is_cblas = false, .prefix = random.pick(std::array{"", "scipy_"})};
}

}  // namespace

SolverTrial::SolverTrial(std::string routine, Precision precision, Index m, Index n, Random& random)
    : routine_(std::move(routine)),
      precision_(precision),
      interface_(fortran_interface(random)),
      uplo_(random.letter("LU")),
      op_(routine_ == "getrs" ? random.letter("NTC") : 'N'),
      diag_(routine_ == "trtri" ? random.letter("NU") : 'N'),
      solves_(routine_.ends_with('s') || routine_.ends_with("sv")),
      a_(precision, m, routine_ == "getrf" || routine_ == "geqrf" ? n : m, false,
         16 + random.between(0, 3), random),
      b_(precision, m, solves_ ? n : 1, false, 16 + random.between(0, 3), random),
      tau_(precision, std::min(m, a_.cols()), 1, false, 0, random),
      work_(precision, a_.cols() * random.pick(std::array{1, 70}) + kOverread, 1, false, 16,
            random),
      pivots_(m + 1, kUnwritten) {
  for (Index i = 1; i <= kOverread; ++i) work_.set(work_.rows() - i, 0, 77);
  b_.fill([&](Index, Index) { return Exact(random.value(precision)); });
  a_.fill([&](Index row, Index col) {
    if (!stores(row, col)) return Exact(NAN);
    const Exact value(random.value(precision));
    if (diag_ == 'U') return value / std::exp2(std::ceil(std::log2(3 * std::sqrt(1.0L * m))));
    return is_triangular() && row == col ? Exact(std::ceil(3 * std::sqrt(m)), value.imag()) : value;
  });
}

bool SolverTrial::stores(Index row, Index col) const {
  if (row == col) return diag_ == 'N';
  return !is_triangular() || (uplo_ == 'L') == (row > col);
}

Index SolverTrial::pivot(Index column) const {
  std::int32_t row = 0;
  std::memcpy(&row, reinterpret_cast<const char*>(pivots_.data()) + 4 * column, sizeof row);
  return row - 1;
}

Index SolverTrial::call_routine(const std::string& routine) {
  std::int32_t info = 77;
  std::vector<Argument> arguments;
  const auto pass = [&](bool is_wanted, std::initializer_list<Argument> more) {
    if (is_wanted) arguments.insert(arguments.end(), more);
  };
  const bool solves = solves_ && !routine.ends_with("rf");
  pass(is_triangular(), {uplo_flag(uplo_)});
  pass(routine == "trtri", {diag_flag(diag_)});
  pass(routine == "getrs", {op_flag(op_)});
  pass(true, {a_.rows()});
  pass(routine == "getrf" || routine == "geqrf", {a_.cols()});
  pass(solves, {b_.cols()});
  pass(true, {a_.data(), a_.ld()});
  pass(!is_triangular(), {routine == "geqrf" ? tau_.data() : pivots_.data()});
  pass(solves, {b_.data(), b_.ld()});
  pass(routine == "geqrf" || routine == "getri", {work_.data(), work_.rows() - kOverread});
  pass(true, {&info});
  call_blas(interface_, precision_, routine, arguments);
  return info;
}

Index SolverTrial::call(const std::function<void()>& just_before,
                        const std::function<void()>& just_after) {
  Dense& original = original_.emplace(a_);
  for (Index col = 0; is_cholesky() && col < original.cols; ++col) {
    for (Index row = 0; row < original.rows; ++row) {
      if (!stores(row, col)) original(row, col) = std::conj(original(col, row));
    }
    original(col, col) = original(col, col).real();
  }
  right_sides_.emplace(b_);
  if (routine_.ends_with("trs") || routine_ == "getri") call_routine(routine_.substr(0, 4) + "f");
  if (just_before) just_before();
  const Index info = call_routine(routine_);
  if (just_after) just_after();
  return info;
}

Dense SolverTrial::product_of_factors() const {
  const Dense factors(a_);
  const Index m = factors.rows, n = factors.cols, length = std::min(m, n);
  Dense product(m, n);
  if (is_cholesky()) {
    const Dense lower = factors.op(uplo_ == 'L' ? 'N' : 'C');
    for (Index col = 0; col < n; ++col) {
      for (Index k = 0; k <= col; ++k) {
        for (Index row = k; row < m; ++row)
          product(row, col) += lower(row, k) * std::conj(lower(col, k));
      }
    }
    return product;
  }
  const bool is_qr = routine_ == "geqrf";
  for (Index col = 0; col < n; ++col) {
    Exact* column = &product(0, col);
    for (Index row = 0; row < std::min(col + 1, length); ++row) column[row] = factors(row, col);
    for (Index k = std::min(col, length - 1); k >= 0; --k) {
      const Exact* below = &factors(0, k);
      Exact weight = column[k];
      if (is_qr) {
        for (Index row = k + 1; row < m; ++row) weight += std::conj(below[row]) * column[row];
        weight *= -tau_.get(k, 0);
        column[k] += weight;
      }
      for (Index row = k + 1; row < m; ++row) column[row] += below[row] * weight;
    }
    for (Index k = length - 1; k >= 0 && !is_qr; --k) std::swap(column[k], column[pivot(k)]);
  }
  return product;
}

void SolverTrial::expect_near(const Dense& actual, const Dense& wanted, long double scale) const {
  Dense error = actual;
  for (std::size_t i = 0; i < error.values.size(); ++i) error.values[i] -= wanted.values[i];
  const long double rounding = is_double(precision_) ? 0x1p-53 : 0x1p-24;
  EXPECT_LE(norm_of(error), (12 + std::min(a_.rows(), a_.cols()) / 2.0L) * rounding * scale);
}

void SolverTrial::verify() {
  SCOPED_TRACE(testing::Message() << interface_.symbol(letter_of(precision_) + routine_) << " "
                                  << uplo_ << op_ << " " << a_.rows() << "x" << a_.cols() << ", "
                                  << b_.cols());
  EXPECT_TRUE(a_.gaps_are_intact() && b_.gaps_are_intact() && tau_.gaps_are_intact() &&
              work_.gaps_are_intact());
  for (Index i = 1; i <= kOverread; ++i) EXPECT_EQ(work_.get(work_.rows() - i, 0), Exact(77));
  const Dense result(a_);
  const Index length = std::min(a_.rows(), a_.cols());
  const bool is_lu = !is_triangular() && routine_ != "geqrf";
  for (Index col = 0; col < length; ++col) {
    ASSERT_TRUE(!is_lu || (pivot(col) >= col && pivot(col) < a_.rows()));
    ASSERT_TRUE(is_lu || routine_ == "trtri" || result(col, col).imag() == 0);
    for (Index row = 0; row < a_.rows(); ++row) {
      ASSERT_TRUE(stores(row, col) || std::isnan(result(row, col).real()));
      ASSERT_TRUE(!is_lu || routine_ == "getri" || row <= col ||
                  std::abs(result(row, col)) < (is_complex(precision_) ? 1.415 : 1.001));
    }
  }
  EXPECT_EQ(pivot(is_lu ? length : 0) + 1, static_cast<std::int32_t>(kUnwritten));
  if (routine_ == "geqrf" || routine_ == "getri") {
    EXPECT_GE(work_.get(0, 0).real(), a_.cols());
  }
  const auto product = [](const Dense& a, const Dense& b) {
    Dense c(a.rows, b.cols);
    for (Index col = 0; col < b.cols; ++col) {
      for (Index k = 0; k < a.cols; ++k) {
        for (Index row = 0; row < a.rows; ++row) c(row, col) += a(row, k) * b(k, col);
      }
    }
    return c;
  };
  if (routine_.ends_with("tri")) {
    const auto whole = [&](Dense matrix) {
      for (Index col = 0; col < length; ++col) {
        for (Index row = 0; row < length; ++row) {
          if (!stores(row, col)) matrix(row, col) = row == col ? 1 : 0;
        }
      }
      return matrix;
    };
    const Dense original = whole(*original_), inverse = whole(result);
    // Some rows of the inverse stand for all, since each is found by itself.
    Dense rows(ceil_div(length, 7), length), identity(rows.rows, length);
    for (Index i = 0; i < rows.rows; ++i) {
      for (Index col = 0; col < length; ++col) rows(i, col) = inverse(7 * i, col);
      identity(i, 7 * i) = 1;
    }
    return expect_near(product(rows, original), identity, norm_of(rows) * norm_of(original));
  }
  if (!routine_.ends_with("trs"))
    expect_near(product_of_factors(), *original_, norm_of(*original_));
  if (!solves_) return;
  const Dense solution(b_);
  expect_near(product(original_->op(op_), solution), *right_sides_,
              norm_of(*original_) * norm_of(solution));
}

void SolverTrial::check(const std::function<void()>& just_before,
                        const std::function<void()>& just_after) {
  ASSERT_EQ(call(just_before, just_after), 0) << routine_;
  verify();
}

}  // namespace offblas::test
