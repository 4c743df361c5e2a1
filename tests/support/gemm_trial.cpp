#include "tests/support/gemm_trial.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>

namespace offblas::test {

GemmShape random_gemm(Precision precision, Index m, Index n, Index k, Random& random) {
  const auto gap = [&] { return random.pick(std::array<Index, 5>{0, 0, 1, 13, Matrix::kPageGap}); };
  return {precision,
          m,
          n,
          k,
          random.pick(all_interfaces()),
          random.letter("NTC"),
          random.letter("NTC"),
          random.factor(precision),
          random.between(0, 2) == 0 ? 0 : random.factor(precision),
          {gap(), gap(), gap()}};
}

GemmTrial::GemmTrial(const GemmShape& gemm, Random& random)
    : shape(gemm),
      a(gemm.precision, gemm.op_a == 'N' ? gemm.m : gemm.k, gemm.op_a == 'N' ? gemm.k : gemm.m,
        gemm.interface.row_major, gemm.gaps[0], random),
      b(gemm.precision, gemm.op_b == 'N' ? gemm.k : gemm.n, gemm.op_b == 'N' ? gemm.n : gemm.k,
        gemm.interface.row_major, gemm.gaps[1], random),
      c(gemm.precision, gemm.m, gemm.n, gemm.interface.row_major, gemm.gaps[2], random) {
  if (gemm.beta == 0.0) c.fill([](Index, Index) { return Exact(NAN, NAN); });
}

void GemmTrial::call(void* library) const {
  call_blas(shape.interface, shape.precision, "gemm",
            {Layout{}, op_flag(shape.op_a), op_flag(shape.op_b), shape.m, shape.n, shape.k,
             shape.alpha, a.data(), a.ld(), b.data(), b.ld(), shape.beta, c.data(), c.ld()},
            library);
}

Reference GemmTrial::reference() const {
  return Reference(shape.precision, shape.m, shape.n)
      .add(shape.alpha, Dense(a).op(shape.op_a), Dense(b).op(shape.op_b))
      .add(shape.beta, Dense(c));
}

void GemmTrial::check(void* library) {
  const Reference expected = reference();
  for (Matrix* input : {&a, &b}) input->protect(shape.alpha == 0.0 ? PROT_NONE : PROT_READ);
  call(library);
  SCOPED_TRACE(
      testing::Message() << shape.interface.symbol(letter_of(shape.precision) + std::string("gemm"))
                         << (shape.interface.row_major ? " row-major " : " ") << shape.op_a
                         << shape.op_b << " " << shape.m << "x" << shape.n << "x" << shape.k
                         << " alpha " << shape.alpha << " beta " << shape.beta);
  EXPECT_EQ(expected.mismatch(Dense(c)), "");
  EXPECT_TRUE(c.gaps_are_intact());
}

void check_random_gemms(Precision precision, int count, Index largest, unsigned seed) {
  Random random(seed);
  const auto size = [&] { return random.between(1, random.between(0, 3) == 0 ? 5 : largest); };
  for (int i = 0; i < count && !testing::Test::HasFailure(); ++i) {
    const std::array sizes{size(), size(), size()};
    GemmTrial(random_gemm(precision, sizes[0], sizes[1], sizes[2], random), random).check();
  }
}

}  // namespace offblas::test
