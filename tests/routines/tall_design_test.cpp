// A regression's design matrix with an intercept and a dummy column for every level has very long
// columns whose elements are all alike. The rounding errors of a plain running sum then all lean
// one way, and grow with the number of rows.

#include <nlohmann/json.hpp>
#include <numeric>

#include "offload/verify/rounding.hpp"
#include "tests/support/blas_call.hpp"
#include "tests/support/jacobi.hpp"
#include "tests/support/lapack_call.hpp"
#include "tests/support/per_precision.hpp"

namespace offblas::test {
namespace {

// The matrix is too large for `Dense`, so it lies in a plain vector. Its results are known from the
// number of rows at each level.
template <class Element>
class OneHotDesign {
 public:
  using Errors = std::map<std::string, long double>;

  OneHotDesign(Precision precision, Index rows, Index levels, Random& random)
      : precision_(precision),
        m_(rows),
        n_(levels + 1),
        a_(m_ * n_ + kSlack),
        y_(m_ + kSlack),
        counts_(levels),
        sums_(levels) {
    for (Index row = 0; row < m_; ++row) {
      const Index level = random.between(0, levels - 1),
                  response = 10 + level + random.between(0, 8);
      a_[row] = a_[row + (level + 1) * m_] = 1;
      y_[row] = static_cast<RealOf<Element>>(response);
      ++counts_[level];
      sums_[level] += response;
    }
  }

  Errors errors_in(void* library) const {
    Errors errors;
    add_errors_of_qr(library, errors);
    add_errors_of_svd(library, errors);
    add_errors_of_least_squares(library, errors);
    return errors;
  }

 private:
  static constexpr Index kSlack = 64;  // OpenBLAS reads past the ends of its operands.

  // Passes ample workspaces, and expects success.
  void run(LapackCall& call, void* library, bool has_further_workspaces) const {
    const Index size = 2 * m_ + 1000 * n_ + 10'000;
    std::vector<Element> work(size + kSlack), rwork(size), iwork(size);
    call.pass(work.data(), size);
    if (has_further_workspaces && is_complex(precision_)) call.pass(rwork.data());
    if (has_further_workspaces) call.pass(iwork.data());
    EXPECT_EQ(call.run(library), 0);
  }

  void add_errors_of_qr(void* library, Errors& errors) const {
    std::vector<Element> q = a_, tau(n_ + kSlack);
    run(LapackCall("geqrf", precision_).pass(m_, n_, q.data(), m_, tau.data()), library, false);
    // The first column is all ones, so the first row of R holds the columns' sums over its length.
    for (Index col = 0; col < n_; ++col) {
      const long double wanted = (col == 0 ? m_ : counts_[col - 1]) / std::sqrt(1.0L * m_);
      keep_largest(errors["R"], std::abs(q[col * m_]) / wanted - 1);
    }
    run(LapackCall("orgqr", precision_).pass(m_, n_, n_, q.data(), m_, tau.data()), library, false);
    for (Index col = 0; col < n_; ++col) {
      for (Index other = 0; other <= col; ++other) {
        keep_largest(errors["orthogonality"],
                     inner_product(&q[col * m_], &q[other * m_]) - (col == other ? 1 : 0));
      }
    }
  }

  void add_errors_of_svd(void* library, Errors& errors) const {
    std::vector<Element> a = a_;
    std::vector<RealOf<Element>> values(n_ + kSlack);
    run(LapackCall("gesdd", precision_)
            .pass('N', m_, n_, a.data(), m_, values.data(), a.data(), 1, a.data(), 1),
        library, true);
    const std::vector<long double> squares =
        jacobi_eigenvalues(Dense::of(n_, n_, [&](Index row, Index col) {
          const Index last = std::max(row, col);
          return last == 0 ? m_ : row == col || row * col == 0 ? counts_[last - 1] : 0;
        }));
    for (Index i = 0; i + 1 < n_; ++i)
      keep_largest(errors["singular values"], values[i] / std::sqrt(squares[n_ - 1 - i]) - 1);
    errors["the singular value that is zero"] = values[n_ - 1] / values[0];
  }

  // In the solution of least norm, the intercept is the sum of the levels' means over the columns.
  void add_errors_of_least_squares(void* library, Errors& errors) const {
    std::vector<Element> a = a_, x = y_, values(n_ + kSlack);
    std::int32_t rank = 0;
    run(LapackCall("gelsd", precision_)
            .pass(m_, n_, 1, a.data(), m_, x.data(), m_, values.data(), 0.01, &rank),
        library, true);
    EXPECT_EQ(rank, n_ - 1);
    long double intercept = 0;
    for (Index level = 0; level + 1 < n_; ++level)
      intercept += 1.0L * sums_[level] / counts_[level] / n_;
    keep_largest(errors["intercept"], std::real(x[0]) / intercept - 1);
  }

  // In blocks, so that the reference's own error stays far below a rounding of double precision.
  long double inner_product(const Element* x, const Element* y) const {
    long double sum = 0;
    for (Index top = 0; top < m_; top += 512) {
      long double some = 0;
      for (Index row = top; row < std::min(m_, top + 512); ++row)
        some += static_cast<long double>(std::real(x[row])) * std::real(y[row]);
      sum += some;
    }
    return sum;
  }

  static void keep_largest(long double& largest, long double error) {
    if (!(std::abs(error) <= largest)) largest = std::abs(error);
  }

  Precision precision_;
  Index m_, n_;
  std::vector<Element> a_, y_;
  std::vector<Index> counts_, sums_;  // Of the rows and of the responses, at each level.
};

TEST_EACH_PRECISION(TallDesigns);

TEST_P(TallDesigns, AreAsAccurateAsOnTheHost) {
  // A device that shares the host's memory may use only 128 MiB, and longer columns would not fit.
  const Index longest =
      tested_device()["type"] == "cpu" ? 800'000 / element_bytes(precision) : 1'000'000;
  // A column must fit in half a ring, whose size follows the number of copy threads.
  sandbox.environment["OFFBLAS_THREADS"] = "4";
  sandbox.run_on_device({}, [&] {
    Random random(first_trial_seed() + 1);
    for (const auto& [rows, levels] : {std::pair<Index, Index>{longest, 3}, {longest / 4, 20}}) {
      // The host may be nearly exact by luck, so its error is the largest on three such designs.
      with_element_type(precision, [&, m = rows, n = levels]<class Element>(Element) {
        const OneHotDesign<Element> design(precision, m, n, random);
        auto hosts = design.errors_in(openblas_library());
        for (const Index fewer : {m / 100, m / 50}) {
          const OneHotDesign<Element> like(precision, m - fewer, n, random);
          for (const auto& [kind, error] : like.errors_in(openblas_library()))
            hosts[kind] = std::max(hosts[kind], error);
        }
        for (const auto& [kind, error] : design.errors_in(offblas_library())) {
          EXPECT_LE(error, 10 * std::max(hosts[kind], 2 * roundoff_in(precision)))
              << kind << " of " << m << " rows";
        }
      });
    }
  });
}

}  // namespace
}  // namespace offblas::test
