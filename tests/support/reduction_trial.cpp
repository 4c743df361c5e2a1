#include "tests/support/reduction_trial.hpp"

#include <gtest/gtest.h>

#include "tests/support/blas_call.hpp"
#include "tests/support/dense_algebra.hpp"

namespace offblas::test {

void check_reduction(const std::string& routine, Precision precision, Index m, Index n,
                     Random& random, Spelling spelling, const std::function<void(int)>& just_before,
                     int calls) {
  const bool is_sytrd = routine == "sytrd";
  if (is_sytrd) n = m;
  const char uplo = random.letter("LU"), adjoint = is_complex(precision) ? 'C' : 'T';
  SCOPED_TRACE(testing::Message() << lapack_name(routine, precision) << " " << uplo << " " << m
                                  << "x" << n << ", way " << static_cast<int>(spelling.way)
                                  << (spelling.row_major ? " by rows" : ""));
  const Index length = std::min(m, n), lwork = std::max(m, n);
  Dense matrix = scaled_columns(random_matrix(m, n, precision, random), std::vector(n, 64.0L));
  if (is_sytrd) matrix = hermitian_from(matrix);
  int count = 0;
  const Hook hook = [&] {
    if (just_before) just_before(count);
    ++count;
  };

  const LapackMatrix a(precision, is_sytrd ? triangle_of(matrix, uplo) : matrix,
                       spelling.row_major),
      d(reals_of(precision), length), e(reals_of(precision), length - 1),
      tauq(precision, is_sytrd ? length - 1 : length), taup(precision, length),
      work(precision, lwork);
  LapackCall reduce(routine, precision, spelling);
  is_sytrd ? reduce.pass(uplo, n) : reduce.pass(m, n);
  reduce.pass(a, d.data(), e.data(), tauq.data());
  if (!is_sytrd) reduce.pass(taup.data());
  ASSERT_EQ(reduce.pass_room(work.data(), lwork).run(offblas_library(), hook), 0);

  const std::vector<long double> diagonal = d.reals(), beside = e.reals();
  Dense stored = a.read();
  const Dense condensed = Dense::of(m, n, [&](Index row, Index col) -> Exact {
    const Index first = std::min(row, col), side = m < n ? row - col : col - row;
    if (side != 0 && (first >= length - 1 || (is_sytrd ? std::abs(side) : side) != 1)) return 0;
    const Exact value = side == 0 ? diagonal[first] : beside[first];
    EXPECT_TRUE(stored(row, col) == value || (is_sytrd && side != 0 && stored(col, row) == value));
    return value;
  });
  if (is_sytrd) {
    EXPECT_TRUE(std::isnan((uplo == 'L' ? stored(0, n - 1) : stored(n - 1, 0)).real()));
    stored = uplo == 'L' ? hermitian_from(stored)
                         : hermitian_from(stored.op('C'));  // LAPACKE reads all.
  }

  const auto transformed = [&](void* library, const Dense& from, bool is_reducing) {
    const bool is_ours = library == offblas_library();
    const Spelling own = is_ours ? spelling : Spelling{};
    const LapackMatrix reflectors(precision, stored, own.row_major),
        c(precision, from, own.row_major);
    for (const char side : {'L', 'R'}) {
      const char trans = (side == 'L') == is_reducing ? adjoint : 'N';
      LapackCall call(is_sytrd ? "ormtr" : "ormbr", precision, own);
      is_sytrd ? call.pass(side, uplo, trans, m, n)
               : call.pass(side == 'L' ? 'Q' : 'P', side, trans, m, n, side == 'L' ? n : m);
      call.pass(reflectors, (is_sytrd || side == 'L' ? tauq : taup).data(), c)
          .pass_room(work.data(), lwork);
      EXPECT_EQ(call.run(library, is_ours ? hook : nullptr), 0);
    }
    return c.read();
  };
  const long double slack = (20 + lwork / 2.0L) * roundoff_in(precision) * longest_column(matrix);
  EXPECT_LE(longest_column(transformed(openblas_library(), condensed, false) - matrix), slack);
  for (const bool is_reducing : {false, true}) {
    if (count >= calls) return;
    const Dense &from = is_reducing ? matrix : condensed, &to = is_reducing ? condensed : matrix;
    EXPECT_LE(longest_column(transformed(offblas_library(), from, is_reducing) - to), slack)
        << is_reducing;
  }
}

}  // namespace offblas::test
