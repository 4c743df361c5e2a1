#include "host/factorisation.hpp"

#include <gtest/gtest.h>

#include "host/finder.hpp"
#include "tests/support/per_precision.hpp"
#include "workload/operands.hpp"

namespace offblas::test {
namespace {

TEST_EACH_PRECISION(Finishing);

TEST_P(Finishing, AFactorisationGoesOnFromAnyColumn) {
  sandbox.run({}, [&] {
    static const Settings settings;
    const HostBlas& host = *resolve("dgetrf_", nullptr, settings, Service::lapack).blas;
    for (const char* text :
         {"getrf:40x23", "getrf:23x40", "geqrf:40x23", "geqrf:23x40", "potrf:33:L", "potrf:33:U"}) {
      Operands operands(parse_case(letter_of(precision) + std::string(text)));
      const Problem problem = operands.problem();
      const MatrixView& a = problem.c;
      for (Index done = 0; done <= a.cols; ++done) {
        operands.refresh();
        const std::vector<std::byte> later(a.at(0, done), a.at(0, a.cols));
        finish_factorisation(problem, 0, host);
        std::copy(later.begin(), later.end(), a.at(0, done));
        finish_factorisation(problem, done, host);
        EXPECT_EQ(problem.factors->info, 0);
        EXPECT_NO_THROW(operands.check()) << text << " from " << done;
      }
    }
  });
}

}  // namespace
}  // namespace offblas::test
