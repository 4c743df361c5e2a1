// Each eigensolver and SVD must be as accurate as the host's same driver, element by element and in
// relative terms. A normwise bound would let small values and small components be lost.

#include <algorithm>

#include "tests/support/blas_call.hpp"
#include "tests/support/jacobi.hpp"
#include "tests/support/per_precision.hpp"
#include "tests/support/structured_matrices.hpp"
#include "tests/support/svd_trial.hpp"

namespace offblas::test {
namespace {

using OnDevice = StructuredMatrix::OnDevice;
using Values = std::vector<long double>;

// The largest relative error of any element, for each kind of result.
using RelativeErrors = std::map<std::string, long double>;

Dense absolute(Dense matrix) {
  for (Exact& value : matrix.values) value = std::abs(value);
  return matrix;
}

Dense multiplied(Dense matrix, long double factor) {
  for (Exact& value : matrix.values) value *= factor;
  return matrix;
}

// Of `found`, which are `factor` times the true values from the one at `first` on.
long double error_of_values(const Values& found, long double factor, const Values& exact,
                            Index first = 0) {
  long double largest = 0;
  for (Index i = 0; i < std::ssize(found); ++i)
    largest = std::max(largest, std::abs(found[i] / (factor * exact.at(first + i)) - 1));
  return largest;
}

// The residual of a x = b y diag(values), each element relative to the sizes of its own terms. A
// tiny component that has lost its digits makes this nearly 1.
long double componentwise_residual(const Dense& a, const Dense& x, const std::optional<Dense>& b,
                                   const Dense& y, const Values& values) {
  const Dense scaled = scaled_columns(y, values);
  const Dense residual = a * x - (b ? *b * scaled : scaled), left = absolute(a) * absolute(x),
              right = b ? absolute(*b) * absolute(scaled) : absolute(scaled);
  long double largest = 0;
  for (std::size_t i = 0; i < residual.values.size(); ++i) {
    const long double terms = (left.values[i] + right.values[i]).real();
    if (terms > 0) largest = std::max(largest, std::abs(residual.values[i]) / terms);
  }
  return largest;
}

struct AsAccurateAsTheHost : PerPrecisionTest {
  // `errors_of` calls a library on a multiple of the input. One call of the host's may be nearly
  // exact by luck, so its error is the largest on the input and on some exact multiples of it,
  // which round differently. No error counts as less than two roundings.
  void compare(const std::function<RelativeErrors(void* library, int multiple)>& errors_of) const {
    const RelativeErrors ours = errors_of(offblas_library(), 1);
    RelativeErrors hosts;
    const auto is_allowed = [&](const auto& error) {
      return error.second <= 10 * std::max(hosts[error.first], 2 * roundoff_in(precision));
    };
    for (const int multiple : {1, 3, 5, 7, 9, 11}) {
      for (const auto& [kind, error] : errors_of(openblas_library(), multiple))
        hosts[kind] = std::max(hosts[kind], error);
      if (std::ranges::all_of(ours, is_allowed)) return;
    }
    for (const auto& error : ours) {
      EXPECT_TRUE(is_allowed(error))
          << error.first << ": " << error.second << ", on the host " << hosts[error.first];
    }
  }

  // Runs `body` on each matrix, and expects the device to take the calls that it should.
  // `by_merges` is the driver that uses divide and conquer.
  void for_each_matrix(const std::vector<StructuredMatrix>& all, const std::string& by_merges,
                       const std::function<void(const Dense&, Random&)>& body) {
    sandbox.keeps_workers = true;
    for (const auto& [name, matrix, on_device] : all) {
      SCOPED_TRACE(name);
      const Dense& input = matrix;
      Outcome outcome = sandbox.run({{"OFFBLAS_MODE", "device"}}, [&] {
        Random random(static_cast<unsigned>(input.rows + input.cols));
        body(input, random);
      });
      EXPECT_EQ(outcome.faults, 0);
      const std::string driver = lapack_name(by_merges, precision);
      if (on_device == OnDevice::none) continue;
      EXPECT_GT(outcome.device_calls[driver], 0);
      EXPECT_EQ(on_device == OnDevice::every_driver ? outcome.all_host_calls()
                                                    : outcome.host_calls[driver],
                0);
    }
  }
};
INSTANTIATE_TEST_SUITE_P(, AsAccurateAsTheHost, testing::ValuesIn(kPrecisions), name_of_precision);

TEST_P(AsAccurateAsTheHost, AreTheSymmetricEigensolvers) {
  struct Call {
    const char* driver;
    char jobz, range;
    double abstol = 0;
  };
  Random seeded(first_trial_seed() + 1);
  for_each_matrix(
      structured_hermitian_matrices(precision, seeded), "syevd",
      [&](const Dense& a, Random& random) {
        const Index n = a.rows;
        const Values exact = jacobi_eigenvalues(a);
        const double least = is_double(precision) ? 0x1p-1021 : 0x1p-125;
        for (const auto& [driver, jobz, range, abstol] :
             std::initializer_list<Call>{{"syevd", 'N', 'A'},
                                         {"syevd", 'V', 'A'},
                                         {"syev", 'V', 'A'},
                                         {"syevr", 'V', 'A'},
                                         {"syevr", 'V', 'I'},
                                         {"syevx", 'V', 'A'},
                                         {"syevx", 'N', 'I', least}}) {
          EigenTrial trial(driver, precision, n, random, jobz);
          trial.range = range;
          trial.abstol = abstol;
          trial.il = range == 'I' ? 2 : 1;
          trial.iu = 2 * n / 3;
          // An upper triangle is reduced from the last row, so it gets the rows in reverse.
          const Dense input = trial.uplo == 'L' ? a : Dense::of(n, n, [&](Index row, Index col) {
            return a(n - 1 - row, n - 1 - col);
          });
          SCOPED_TRACE(testing::Message() << driver << " " << jobz << range << trial.uplo);
          compare([&](void* library, int multiple) {
            trial.matrix = multiplied(input, multiple);
            const SpectralAnswer found = trial.call(library);
            EXPECT_EQ(found.info, 0);
            RelativeErrors errors{
                {"values", error_of_values(found.values, multiple, exact, trial.il - 1)}};
            if (found.vectors.cols > 0) {
              errors["vectors"] = componentwise_residual(trial.matrix, found.vectors, std::nullopt,
                                                         found.vectors, found.values);
            }
            return errors;
          });
        }
      });
}

// The second matrix is a mass matrix with the first one's zeros, so the pair keeps its structure.
TEST_P(AsAccurateAsTheHost, AreTheGeneralisedEigensolvers) {
  Random seeded(first_trial_seed() + 2);
  std::vector<StructuredMatrix> all = structured_hermitian_matrices(precision, seeded);
  std::erase_if(all, [](const StructuredMatrix& each) { return each.matrix.rows > 100; });
  for_each_matrix(all, "sygvd", [&](const Dense& a, Random& random) {
    const Dense mass = Dense::of(a.rows, a.rows, [&](Index row, Index col) {
      return row == col ? 1 + row % 4 / 4.0L : a(row, col) != 0.0L && row - col == 1 ? 0.125L : 0;
    });
    const Values exact = jacobi_eigenvalues(a, hermitian_from(mass));
    for (const char* driver : {"sygv", "sygvd"}) {
      SCOPED_TRACE(driver);
      EigenTrial trial(driver, precision, a.rows, random);
      trial.itype = 1;
      trial.uplo = 'L';
      trial.definite = hermitian_from(mass);
      compare([&](void* library, int multiple) {
        trial.matrix = multiplied(a, multiple);
        const SpectralAnswer found = trial.call(library);
        EXPECT_EQ(found.info, 0);
        return RelativeErrors{
            {"values", error_of_values(found.values, multiple, exact)},
            {"vectors", componentwise_residual(trial.matrix, found.vectors, trial.definite,
                                               found.vectors, found.values)}};
      });
    }
  });
}

TEST_P(AsAccurateAsTheHost, AreTheSvdAndLeastSquares) {
  Random seeded(first_trial_seed() + 3);
  for_each_matrix(
      structured_general_matrices(precision, seeded), "gesdd", [&](const Dense& a, Random& random) {
        const bool is_wide = a.rows < a.cols;
        JacobiSvd exact(is_wide ? a.op('C') : a);
        if (is_wide) std::swap(exact.u, exact.v);
        for (const std::string jobs : {"N", "S", "SS", ""}) {
          SCOPED_TRACE("jobs " + jobs);
          SvdTrial trial(jobs, precision, a.rows, a.cols, random);
          trial.rcond = is_double(precision) ? 1e-11 : 1e-4;
          compare([&](void* library, int multiple) {
            trial.matrix = multiplied(a, multiple);
            const SpectralAnswer found = trial.call(library);
            EXPECT_EQ(found.info, 0);
            RelativeErrors errors{
                {"values", error_of_values(found.values, multiple, exact.values)}};
            const Dense &u = found.left_vectors, &v = found.vectors;
            if (jobs.starts_with('S')) {
              errors["vectors"] = std::max(
                  componentwise_residual(trial.matrix, v, std::nullopt, u, found.values),
                  componentwise_residual(trial.matrix.op('C'), u, std::nullopt, v, found.values));
            }
            if (!jobs.empty()) return errors;
            const Dense solution = exact.solve(trial.sides, trial.rank);
            for (std::size_t i = 0; i < solution.values.size(); ++i) {
              const Exact wanted = solution.values[i] / static_cast<long double>(multiple);
              if (wanted != 0.0L)
                errors["solution"] =
                    std::max(errors["solution"], std::abs(v.values[i] / wanted - 1.0L));
            }
            return errors;
          });
        }
      });
}

}  // namespace
}  // namespace offblas::test
