// R's LINPACK routines. R itself checks its everyday calls in tests/outside/statistics.sh. These
// tests call its library directly, for the routines, shapes and outputs that R's functions do not
// show.

#include <dlfcn.h>
#include <gmock/gmock.h>

#include <numeric>

#include "host/fortran_call.hpp"
#include "tests/support/matrix.hpp"
#include "tests/support/sandbox.hpp"

namespace offblas::test {
namespace {

constexpr const char* kLibraryOfR = "/usr/lib/R/lib/libR.so";

using Doubles = std::vector<double>;

// The arrays of a call, as numbers to compare.
using LinpackOutputs = std::vector<Doubles>;

// Calls a routine through `call_with(routine)` as R defines it, and as offblas does in front of R.
void expect_as_in_r(const std::string& name,
                    const std::function<LinpackOutputs(void*)>& call_with) {
  SCOPED_TRACE(name);
  // R is loaded and bound first, since its own calls of its routines must not reach offblas.
  static void* const of_r = dlopen(kLibraryOfR, RTLD_NOW);
  static void* const ours = dlopen(library_path().c_str(), RTLD_NOW | RTLD_GLOBAL);
  const LinpackOutputs wanted = call_with(dlsym(of_r, (name + "_").c_str())),
                       actual = call_with(dlsym(ours, (name + "_").c_str()));
  for (std::size_t i = 0; i < wanted.size(); ++i)
    ASSERT_THAT(actual.at(i), testing::Pointwise(testing::NanSensitiveDoubleNear(1e-9), wanted[i]))
        << "output " << i;
}

struct LinpackDesign {
  LinpackDesign(Index row_count, Index col_count, Random& random)
      : rows(row_count), cols(col_count), x(rows * cols), y(rows * kSides) {
    for (Doubles* each : {&x, &y})
      std::ranges::generate(*each, [&] { return random.value(Precision::f64).real(); });
  }

  void set_column(Index col, const std::function<double(Index row)>& value) {
    for (Index row = 0; row < rows; ++row) x[row + col * rows] = value(row);
  }

  // Compares dqrls and dqrdc2, and returns the rank. The factors of aliased columns are rounding
  // errors.
  Index check_fit() const {
    std::int32_t rank = 0;
    for (const std::string name : {"dqrls", "dqrdc2"}) {
      expect_as_in_r(name, [&](void* routine) -> LinpackOutputs {
        Doubles qr = x, b(cols * kSides, NAN), rsd(y.size(), NAN), qty = rsd, qraux(cols),
                work(2 * cols);
        std::vector<std::int32_t> labels(cols);
        std::iota(labels.begin(), labels.end(), 101);
        if (name == "dqrls") {
          call_fortran(routine, qr.data(), rows, cols, y.data(), kSides, kTolerance, b.data(),
                       rsd.data(), qty.data(), &rank, labels.data(), qraux.data(), work.data());
        } else {
          call_fortran(routine, qr.data(), rows, rows, cols, kTolerance, &rank, qraux.data(),
                       labels.data(), work.data());
        }
        if (rank < rows) {
          qr.resize(rank * rows);
          qraux.resize(rank);
        }
        return {
            qr, qraux, b, rsd, qty, {labels.begin(), labels.end()}, {static_cast<double>(rank)}};
      });
    }
    return rank;
  }

  static constexpr Index kSides = 9;
  static constexpr double kTolerance = 1e-7;
  Index rows, cols;
  Doubles x, y;
};

struct Linpack : testing::Test {
  void SetUp() override {
    if (!std::filesystem::exists(kLibraryOfR)) SKIP_FOR_LACK_OF("the package r-base-core");
  }

  Sandbox sandbox;
  Random random{1};
};

TEST_F(Linpack, FitsHaveRsOutputsInEveryShape) {
  sandbox.run_on_device({}, [&] {
    for (const auto& [rows, cols] :
         {std::pair{1, 1}, {1, 4}, {7, 1}, {90, 40}, {40, 40}, {30, 70}}) {
      LinpackDesign design(rows, cols, random);
      EXPECT_EQ(design.check_fit(), std::min(rows, cols));
      if (std::min(rows, cols) < 30) continue;
      // The first column is already zero below the diagonal, and three later ones are aliased.
      design.set_column(0, [](Index row) { return row == 0 ? -2 : 0; });
      design.set_column(4, [](Index) { return 0; });
      design.set_column(9, [&](Index row) {
        return design.x[row + design.rows] - 3 * design.x[row + 6 * design.rows];
      });
      design.set_column(10, [&](Index row) { return design.x[row + 9 * design.rows]; });
      EXPECT_EQ(design.check_fit(), std::min(rows, cols - 3));
    }
  });
}

TEST_F(Linpack, AColumnNearTheToleranceOrNotFiniteIsLeftToR) {
  const Outcome outcome = sandbox.run({{"OFFBLAS_MODE", "device"}}, [&] {
    for (const double size : {0.8e-7, 1.3e-7, double{NAN}}) {
      LinpackDesign design(90, 20, random);
      design.set_column(19, [&](Index row) { return design.x[row] + size * design.y[row]; });
      design.check_fit();
    }
  });
  EXPECT_EQ(outcome.all_device_calls(), 0);
  EXPECT_EQ(outcome.host_calls.at("dqrls"), 3);
  EXPECT_EQ(outcome.faults, 0);
}

TEST_F(Linpack, TheFactorsAreAppliedAsInR) {
  sandbox.run_on_device({}, [&] {
    for (const Index rows : {25, 60}) {
      const LinpackDesign design(rows, 25, random);
      Doubles qr, qraux(25), work(50);
      expect_as_in_r("dqrdc2", [&](void* routine) -> LinpackOutputs {
        std::vector<std::int32_t> rank(1), labels(25);
        qr = design.x;
        call_fortran(routine, qr.data(), rows, rows, 25, 1e-7, rank.data(), qraux.data(),
                     labels.data(), work.data());
        return {qr, qraux};
      });
      for (const std::string name : {"dqrqty", "dqrqy", "dqrcf", "dqrrsd", "dqrxb"}) {
        expect_as_in_r(name, [&](void* routine) -> LinpackOutputs {
          Doubles y = design.y, result(y.size(), NAN);
          std::int32_t info = 7;
          call_fortran(routine, qr.data(), rows, 25, qraux.data(), y.data(), LinpackDesign::kSides,
                       result.data(), &info);
          return {qr, y, result, {static_cast<double>(info)}};
        });
      }
    }
  });
}

TEST_F(Linpack, CholeskyAndSubstitutionAreRsAlsoWhenTheyFail) {
  const Outcome outcome = sandbox.run({{"OFFBLAS_MODE", "device"}}, [&] {
    constexpr Index kOrder = 70, kLd = 73;
    for (const double bad_pivot : {kOrder * 1.0, 0.0}) {
      LinpackDesign design(kLd, kOrder, random);
      for (Index i = 0; i < kOrder; ++i) design.x[i * (kLd + 1)] = i == 40 ? bad_pivot : kOrder;
      std::int32_t info = 7;
      expect_as_in_r("dpofa", [&](void* routine) -> LinpackOutputs {
        Doubles a = design.x;
        call_fortran(routine, a.data(), kLd, kOrder, &info);
        return {a, {static_cast<double>(info)}};
      });
      for (const int job : {0, 1, 10, 11}) {
        expect_as_in_r("dtrsl", [&](void* routine) -> LinpackOutputs {
          Doubles b = design.y;
          call_fortran(routine, design.x.data(), kLd, kOrder, b.data(), job, &info);
          return {b, {static_cast<double>(info)}};
        });
      }
      EXPECT_EQ(info, bad_pivot == 0 ? 41 : 0);
    }
  });
  EXPECT_EQ(outcome.device_calls.at("dpofa"), 1);
  EXPECT_EQ(outcome.device_calls.at("dtrsl"), 4);
}

// SLATEC has a dqrls with other parameters, and a program may give any of these names another
// meaning.
TEST(OtherLinpacks, AreCalledAsTheyAre) {
  Sandbox sandbox;
  sandbox.write("own.c", R"(
    void dqrls_(int* only) { *only += 1; }
    void dpofa_(double* a, int* lda, int* n, int* info) { *info = 42; })");
  sandbox.write("main.c", R"(
    #include <stdio.h>
    void dqrls_(int*), dpofa_(double*, int*, int*, int*);
    int main(void) {
      static double a[100 * 100];
      int count = 0, n = 100, info = 0;
      for (int i = 0; i < n; ++i) a[i * (n + 1)] = 1;
      dqrls_(&count), dpofa_(a, &n, &n, &info);
      printf("%d %d", count, info);
    })");
  sandbox.shell({}, "cc -shared -fPIC own.c -o libown.so && cc main.c -o main ./libown.so");
  EXPECT_EQ(sandbox.shell({{"OFFBLAS_MODE", "device"}}, cli_path() + " run -q -- ./main").out,
            "1 42");
}

}  // namespace
}  // namespace offblas::test
