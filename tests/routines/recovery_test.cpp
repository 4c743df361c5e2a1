#include <gtest/gtest.h>

#include <numeric>

#include "host/binding/finder.hpp"
#include "routines/lu/gesv.hpp"
#include "routines/lu/getri.hpp"
#include "routines/triangular/trtri.hpp"
#include "tests/support/matrix.hpp"
#include "tests/support/per_precision.hpp"
#include "workload/operands.hpp"

namespace offblas::test {
namespace {

const HostBlas& host_with_lapack(Precision precision) {
  static const Settings settings;
  return *resolve(letter_of(precision) + std::string("getrf_"), nullptr, settings, Service::lapack,
                  "getrf laswp getrs getri potrf geqrf ormqr trtri")
              .blas;
}

TEST_EACH_PRECISION(Finishing);

TEST_P(Finishing, AFactorisationGoesOnFromAnyColumn) {
  sandbox.run({}, [&] {
    const HostBlas& host = host_with_lapack(precision);
    for (const char* text :
         {"getrf:40x23", "getrf:23x40", "geqrf:40x23", "geqrf:23x40", "potrf:33:L", "potrf:33:U"}) {
      Operands operands(parse_case(letter_of(precision) + std::string(text)));
      const auto routine = operands.routine();
      const MatrixView& a = operands.factors().matrix;
      for (Index done = 0; done <= a.cols; ++done) {
        operands.refresh();
        const std::vector<std::byte> later(a.at(0, done), a.at(0, a.cols));
        routine->finish({}, nullptr, host);
        std::copy(later.begin(), later.end(), a.at(0, done));
        EXPECT_EQ(routine->finish({.columns = {done}}, nullptr, host), 0);
        EXPECT_NO_THROW(operands.check()) << text << " from " << done;
      }
    }
  });
}

// Square matrices of doubles, of which a device has written some columns.
struct PartlyWritten : testing::Test {
  static constexpr Index n = 21;
  using Values = std::vector<double>;

  static MatrixView view(const Values& values) {
    return col_major(Precision::f64, values.data(), n, n, n);
  }
  Values random_values() {
    Values values(n * n);
    for (double& value : values) value = random.value(Precision::f64).real();
    return values;
  }
  static Values with_columns(Values values, Range cols, const Values& from) {
    std::copy(from.begin() + cols.begin * n, from.begin() + cols.end * n,
              values.begin() + cols.begin * n);
    return values;
  }
  static void expect_near(const Values& actual, const Values& wanted) {
    for (Index i = 0; i < n * n; ++i)
      ASSERT_NEAR(actual[i], wanted[i], 1e-9 * (1 + std::abs(wanted[i])));
  }

  Random random{1};
  std::array<std::int32_t, n> ipiv{};
};

TEST_F(PartlyWritten, GesvGoesOnInItsFactorsOrItsSolution) {
  Sandbox().run({}, [&] {
    const HostBlas& host = host_with_lapack(Precision::f64);
    const Values a = random_values(), b = random_values();
    Values lu = a, x = b;
    host.lapack.call("getrf", n, n, lu.data(), n, ipiv.data());
    host.lapack.call("getrs", 'N', n, n, lu.data(), n, ipiv.data(), x.data(), n);
    for (Index done = 1; done <= 2 * n; ++done) {
      const Progress progress{.columns = {std::min(done, n), std::max<Index>(0, done - n)}};
      Values some_lu = with_columns(a, {0, progress.columns[0]}, lu);
      Values some_x = with_columns(b, {0, progress.columns[1]}, x);
      EXPECT_EQ((Gesv{{{view(some_lu), {ipiv.data()}}, view(some_x)}}.finish(progress, host)), 0);
      expect_near(some_x, x);
    }
  });
}

TEST_F(PartlyWritten, GetriGoesOnBackward) {
  Sandbox().run({}, [&] {
    const HostBlas& host = host_with_lapack(Precision::f64);
    Values lu = random_values(), work(n * n);
    host.lapack.call("getrf", n, n, lu.data(), n, ipiv.data());
    Values inverse = lu, unswapped = lu;
    std::array<std::int32_t, n> no_swaps{};
    std::iota(no_swaps.begin(), no_swaps.end(), 1);
    host.lapack.call("getri", n, inverse.data(), n, ipiv.data(), work.data(), n);
    host.lapack.call("getri", n, unswapped.data(), n, no_swaps.data(), work.data(), n);
    for (Index done = 1; done <= n; ++done) {
      Values some = with_columns(lu, {n - done, n}, unswapped);
      const Getri getri{view(some), {ipiv.data()}, view(work).block({{0, n}, {0, 1}})};
      EXPECT_EQ(getri.finish({.columns = {done}}, host), 0);
      expect_near(some, inverse);
    }
  });
}

TEST_F(PartlyWritten, TrtriGoesOnFromItsLongestColumns) {
  Sandbox().run({}, [&] {
    const HostBlas& host = host_with_lapack(Precision::f64);
    for (const bool lower : {false, true}) {
      const Values a = random_values();
      Values inverse = a;
      host.lapack.call("trtri", lower ? 'L' : 'U', 'U', n, inverse.data(), n);
      for (Index done = 1; done <= n; ++done) {
        Values some = with_columns(a, lower ? Range{0, done} : Range{n - done, n}, inverse);
        const Trtri trtri{view(some).as_triangle(Structure::unit_triangular, lower)};
        EXPECT_EQ(trtri.finish({.columns = {done}}, host), 0);
        expect_near(some, inverse);
      }
    }
  });
}

}  // namespace
}  // namespace offblas::test
