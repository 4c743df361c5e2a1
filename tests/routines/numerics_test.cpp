// On hard data, a call through offblas must give the values, the flags and the `info` that OpenBLAS
// gives.

#include <dlfcn.h>
#include <gmock/gmock.h>

#include <cfenv>
#include <nlohmann/json.hpp>

#include "problem/elements.hpp"
#include "tests/support/blas_call.hpp"
#include "tests/support/per_precision.hpp"

namespace offblas::test {
namespace {

using Entries = std::function<Scalar(Index row, Index col)>;

Entries all_equal(Scalar value) {
  return [value](Index, Index) { return value; };
}

// Symmetric, definite and well conditioned, with no negative entry.
Entries dominant(double scale = 1) {
  return [scale](Index row, Index col) {
    const auto distance = static_cast<double>(1 + std::abs(row - col));
    return scale * (row == col ? 4 : 1 / (distance * distance));
  };
}

Entries with_block(const Entries& rest, Index first,
                   const std::vector<std::vector<Scalar>>& block) {
  return [=](Index row, Index col) {
    const auto is_inside = [&](Index i) { return i >= first && i < first + std::ssize(block); };
    return is_inside(row) && is_inside(col)   ? block[row - first][col - first]
           : is_inside(row) || is_inside(col) ? 0
                                              : rest(row, col);
  };
}

// Square operands, and the plainest flags. A routine's output is `c`, or `a` if it factorises.
struct HardCall {
  std::string routine;
  Entries a, c = all_equal(1);
  Scalar alpha = 1, beta = 0;
  int rounding = FE_TONEAREST;
};

struct Answer {
  std::vector<std::byte> a, c;
  std::vector<int> pivots;
  int info = 0, flags = 0;
};

std::vector<std::byte> filled(Precision precision, Index n, const Entries& entries) {
  std::vector<std::byte> memory(n * n * element_bytes(precision));
  with_element_type(precision, [&]<class Element>(Element) {
    auto* elements = reinterpret_cast<Element*>(memory.data());
    for (Index i = 0; i < n * n; ++i) elements[i] = narrow_to<Element>(entries(i % n, i / n));
  });
  return memory;
}

Answer answer_of(void* library, const HardCall& call, Precision precision, Index n) {
  Answer answer{filled(precision, n, call.a), filled(precision, n, call.c), std::vector<int>(n)};
  std::vector<Scalar> tau(n), work(64 * n);
  const void *a = answer.a.data(), *c = answer.c.data(), *pivots = answer.pivots.data();
  const void* info = &answer.info;
  const Scalar alpha = call.alpha, beta = call.beta;
  const FlagArgument left = side_flag('L'), lower = uplo_flag('L'), plain = op_flag('N');
  const std::vector<Argument> triangular{left, lower, plain, diag_flag('N'), n, n, alpha, a,
                                         n,    c,     n};
  const std::map<std::string, std::vector<Argument>> arguments{
      {"gemm", {plain, plain, n, n, n, alpha, a, n, a, n, beta, c, n}},
      {"symm", {left, lower, n, n, alpha, a, n, a, n, beta, c, n}},
      {"syrk", {lower, plain, n, n, alpha, a, n, beta, c, n}},
      {"syr2k", {lower, plain, n, n, alpha, a, n, a, n, beta, c, n}},
      {"trmm", triangular},
      {"trsm", triangular},
      {"getrf", {n, n, a, n, pivots, info}},
      {"gesv", {n, n, a, n, pivots, c, n, info}},
      {"potrf", {lower, n, a, n, info}},
      {"posv", {lower, n, n, a, n, c, n, info}},
      {"geqrf", {n, n, a, n, tau.data(), work.data(), 64 * n, info}}};
  std::feclearexcept(FE_ALL_EXCEPT);
  std::fesetround(call.rounding);
  call_blas({.is_cblas = false}, precision, call.routine, arguments.at(call.routine), library);
  answer.flags = std::fetestexcept(FE_OVERFLOW | FE_DIVBYZERO);
  std::fesetround(FE_TONEAREST);
  return answer;
}

// The first element that differs by more than rounding, or -1.
Index first_difference(Precision precision, const std::vector<std::byte>& actual,
                       const std::vector<std::byte>& expected) {
  return with_element_type(precision, [&]<class Element>(Element) -> Index {
    const auto* ours = reinterpret_cast<const Element*>(actual.data());
    const auto* theirs = reinterpret_cast<const Element*>(expected.data());
    const auto size = [](Scalar value) { return std::max(fabs(value.real()), fabs(value.imag())); };
    const auto is_finite = [](Scalar z) {
      return std::isfinite(z.real()) && std::isfinite(z.imag());
    };
    for (Index i = 0; i < std::ssize(actual) / element_bytes(precision); ++i) {
      const Scalar our(ours[i]), their(theirs[i]);
      if (is_finite(our) != is_finite(their)) return i;
      if (is_finite(our) && size(our - their) > (is_double(precision) ? 1e-11 : 1e-3) * size(their))
        return i;
    }
    return -1;
  });
}

constexpr const char* kExtreme = "host (its values could overflow";
constexpr const char* kUnusual = "host (the matrix is singular";
constexpr const char* kOnDevice = ": device (";

struct Numerics : PerPrecisionTest {
  // A thorough run on a GPU has default settings and a size that pays, at which the host's answers
  // take minutes. Otherwise device mode stands in for those.
  const bool is_default = is_thorough() && tested_device()["type"] == "gpu";
  Index n = is_default ? 1536 : 200;

  const int exponents = is_double(precision) ? 1024 : 128;
  const double huge = std::ldexp(1.0, exponents * 9 / 16),
               tiny = std::ldexp(1.0, -exponents * 2 / 3);
  const double near_overflow = std::ldexp(1.5, exponents - 1);
  const double near_underflow = std::ldexp(1.0, 8 - exponents);

  // `sign` is what the log must say of the call, to show that it went the way that is meant.
  void expect_hosts_answer(const HardCall& call, const std::string& sign) {
    SCOPED_TRACE(call.routine);
    const Environment variables{{"OFFBLAS_MODE", is_default ? "" : "device"},
                                {"OFFBLAS_LOG", "calls"},
                                {"OPENBLAS_NUM_THREADS", "1"}};  // Flags belong to a thread.
    const Outcome outcome = sandbox.run(variables, [&] {
      const auto logs = [&](const std::string& words, const HardCall& which, Answer& answer) {
        const std::size_t earlier = sandbox.read("err").size();
        answer = answer_of(offblas_library(), which, precision, n);
        return sandbox.read("err").find(words, earlier) != std::string::npos;
      };
      Answer actual;
      bool has_sign = false;
      // By default a device starts only once ordinary calls have shown a need for it.
      for (int round = 0; round < 100 && !has_sign; ++round) {
        has_sign = (!is_default || logs(kOnDevice, {call.routine, dominant()}, actual)) &&
                   logs(sign, call, actual);
      }
      ASSERT_TRUE(has_sign) << sandbox.read("err").substr(0, 2000);
      const Answer expected = answer_of(dlopen("libopenblas.so.0", RTLD_NOW), call, precision, n);
      EXPECT_EQ(actual.info, expected.info);
      EXPECT_EQ(actual.flags, expected.flags);
      if (sign.starts_with("host")) {
        EXPECT_TRUE(actual.a == expected.a && actual.c == expected.c &&
                    actual.pivots == expected.pivots);
      } else {
        EXPECT_EQ(first_difference(precision, actual.c, expected.c), -1);
      }
    });
    EXPECT_EQ(outcome.faults, 0) << outcome.err;
  }
};

INSTANTIATE_TEST_SUITE_P(, Numerics, testing::ValuesIn(kPrecisions),
                         [](const auto& each) { return std::string(1, letter_of(each.param)); });

const std::vector<std::string> kProducts{"gemm", "symm", "syrk", "syr2k", "trmm"};

TEST_P(Numerics, OverflowGivesTheHostsValuesAndFlags) {
  for (const std::string& routine : kProducts)
    expect_hosts_answer({routine, all_equal(huge), all_equal(huge)}, kExtreme);
  expect_hosts_answer({"gemm", dominant(), all_equal(near_overflow), 1, 2}, kOnDevice);
  expect_hosts_answer({"trsm", dominant(1 / huge), all_equal(huge)}, kExtreme);
  expect_hosts_answer({"trsm", with_block(dominant(), 3, {{0}})}, kExtreme);
}

TEST_P(Numerics, AlphaIsAppliedWhenTheHostAppliesIt) {
  for (const std::string& routine : kProducts) {
    expect_hosts_answer({routine, all_equal(huge), all_equal(huge), 1 / huge}, kExtreme);
    expect_hosts_answer({routine, all_equal(tiny), all_equal(tiny), 1 / tiny}, kExtreme);
  }
}

// The device has delivered some tiles by the time it meets them.
TEST_P(Numerics, ExtremeValuesLateInACallLeaveTheRestToTheHost) {
  // The call needs several subblocks to have a late part, and a GPU's have at least 256 rows.
  if (tested_device()["type"] == "gpu") n = std::max<Index>(n, 600);
  const auto late = [this](Index row, Index col) { return row == 0 && col == 0 ? huge : 1; };
  expect_hosts_answer({"trmm", late, all_equal(huge), 1 / huge}, kOnDevice);
  const auto last_row = [this](Index row, Index) { return row == n - 1 ? huge : 1; };
  expect_hosts_answer({"trsm", with_block(dominant(), n - 1, {{1 / huge}}), last_row}, kOnDevice);
}

TEST_P(Numerics, AComplexQuotientThatFitsIsRight) {
  if (!is_complex(precision)) GTEST_SKIP() << "for complex numbers";
  for (const auto& [pivot, value] :
       {std::pair{2.0, near_overflow}, {near_overflow / 1.2, near_overflow / 8}}) {
    const auto right_sides = [&, top = value](Index row, Index) {
      return Scalar(1, 1) * (row == 7 ? top : 1);
    };
    const Entries identity = [](Index row, Index col) { return row == col ? 1 : 0; };
    const Entries a = with_block(identity, 7, {{Scalar(pivot, pivot)}});
    sandbox.run_on_device({}, [&, quotient = value / pivot] {
      const Answer answer = answer_of(offblas_library(), {"trsm", a, right_sides}, precision, 40);
      const auto expected = [&](Index row, Index) { return row == 7 ? quotient : Scalar(1, 1); };
      EXPECT_EQ(first_difference(precision, answer.c, filled(precision, 40, expected)), -1);
    });
  }
  const auto right_sides = [&](Index row, Index) {
    return Scalar(1, 1) * (row == 7 ? near_overflow : 1);
  };
  const Entries a = with_block(dominant(), 7, {{Scalar(2, 2)}});
  expect_hosts_answer({"trsm", a, right_sides}, kOnDevice);
  // A driver is judged by all its inputs together, and the norms of these would overflow.
  expect_hosts_answer({"gesv", a, right_sides}, kUnusual);
}

TEST_P(Numerics, APivotAtRoundingLevelGetsTheHostsVerdict) {
  const std::vector<std::vector<Scalar>> plain{{1, 2}, {3, 6}},
      hidden{{1, 5, 2}, {3, 0, 6}, {0, 1, 0}};
  for (const char* routine : {"getrf", "gesv"}) {
    expect_hosts_answer({routine, with_block(dominant(), 0, plain)}, kUnusual);
    expect_hosts_answer({routine, with_block(dominant(1e6), n - 3, hidden)}, kUnusual);
  }
  for (const char* routine : {"potrf", "posv"}) {
    for (const double entry : {2, 3, 7})
      expect_hosts_answer(
          {routine, with_block(dominant(), n - 2, {{entry, entry}, {entry, entry}})}, kUnusual);
  }
}

TEST_P(Numerics, FactorisationsAtTheEndsOfTheRangeAreTheHosts) {
  for (const char* routine : {"getrf", "potrf", "geqrf"}) {
    // Subnormal numbers would take the host minutes in a large matrix.
    const Scalar small = near_underflow / 4096;
    expect_hosts_answer({routine, with_block(dominant(), n - 2, {{small, 0}, {0, small}})},
                        kUnusual);
    expect_hosts_answer({routine, dominant(near_overflow / 4)}, kUnusual);
  }
}

TEST_P(Numerics, ADirectedRoundingModeKeepsCallsOnTheHost) {
  for (const int mode : {FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO}) {
    for (const char* routine : {"gemm", "trsm", "getrf"})
      expect_hosts_answer({routine, dominant(), dominant(), 1, 0, mode},
                          "host (the program has set");
  }
}

TEST_P(Numerics, InfinitiesThatCancelRaiseTheInvalidFlag) {
  sandbox.run_on_device({}, [&] {
    const auto signs = [](Index row, Index col) {
      return row > 0 ? 1 : col == 0 ? INFINITY : -INFINITY;
    };
    answer_of(offblas_library(), {"gemm", signs}, precision, 30);
    EXPECT_NE(std::fetestexcept(FE_INVALID), 0);
    answer_of(offblas_library(), {"gemm", dominant()}, precision, 30);
    EXPECT_EQ(std::fetestexcept(FE_INVALID), 0);
  });
}

TEST_P(Numerics, ADeviceThatFlushesSubnormalsGetsOnlyOrdinaryScales) {
  if (tested_device()["type"] == "gpu") GTEST_SKIP() << "needs PoCL's way of adding a build option";
  sandbox.environment["POCL_EXTRA_BUILD_FLAGS"] = "-cl-denorms-are-zero";
  sandbox.environment["OFFBLAS_HOME"] = sandbox.path("own-cache");
  for (const char* routine : {"getrf", "potrf", "geqrf"})
    expect_hosts_answer({routine, dominant(near_underflow * 0x1p24)}, kUnusual);
  expect_hosts_answer({"gemm", dominant(std::sqrt(near_underflow))}, kExtreme);
  expect_hosts_answer({"trmm", all_equal(near_underflow / 4096), all_equal(0x1p40)}, kExtreme);
  expect_hosts_answer({"trsm", dominant(), all_equal(near_underflow)}, kExtreme);
  expect_hosts_answer({"gemm", dominant()}, kOnDevice);
}

// Unlike OpenBLAS's other routines, its getrf sets `info` for a NaN.
TEST_P(Numerics, ACallThatStaysOnTheHostHasItsOutputsBitForBit) {
  const Outcome outcome = sandbox.run(
      {{"OFFBLAS_DEVICE", "none"}, {"OFFBLAS_LOG", "off"}, {"OPENBLAS_NUM_THREADS", "1"}}, [&] {
        const Entries with_nan = [](Index row, Index col) {
          return row == 150 && col == 3 ? NAN : row == col ? 1.0 : 0.0;
        };
        for (const char* routine :
             {"gemm", "syrk", "trsm", "getrf", "gesv", "potrf", "posv", "geqrf"}) {
          for (const Entries& a : {dominant(), with_nan}) {
            const Answer actual = answer_of(offblas_library(), {routine, a}, precision, 200);
            const Answer expected =
                answer_of(dlopen("libopenblas.so.0", RTLD_NOW), {routine, a}, precision, 200);
            EXPECT_TRUE(actual.a == expected.a && actual.c == expected.c &&
                        actual.pivots == expected.pivots)
                << routine;
            EXPECT_EQ(actual.info, expected.info) << routine;
          }
        }
      });
  EXPECT_EQ(outcome.all_host_calls(), 16);
}

}  // namespace
}  // namespace offblas::test
