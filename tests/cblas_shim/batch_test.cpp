#include <deque>

#include "tests/support/gemm_trial.hpp"
#include "tests/support/other_blas.hpp"
#include "tests/support/per_precision.hpp"

namespace offblas::test {
namespace {

void check_grouped(Precision precision, const Interface& interface, Random& random) {
  std::vector<FlagArgument> op_a, op_b;
  std::vector<Index> m, n, k, lda, ldb, ldc, counts;
  std::vector<Scalar> alpha, beta;
  std::vector<const void*> a, b, c;
  std::deque<GemmTrial> items;
  std::vector<Reference> references;
  for (int group = 0; group < 5; ++group) {
    const std::array sizes{random.between(1, 60), random.between(1, 60), random.between(1, 60)};
    GemmShape shape = random_gemm(precision, sizes[0], sizes[1], group == 2 ? 0 : sizes[2], random);
    shape.interface = interface;
    if (group == 3) shape.alpha = 0;
    counts.push_back(group == 1 ? 0 : random.between(1, 12));
    const GemmTrial model(shape, random);
    op_a.push_back(op_flag(shape.op_a));
    op_b.push_back(op_flag(shape.op_b));
    for (const auto& [list, value] : {std::pair{&m, shape.m},
                                      {&n, shape.n},
                                      {&k, shape.k},
                                      {&lda, model.a.ld()},
                                      {&ldb, model.b.ld()},
                                      {&ldc, model.c.ld()}}) {
      list->push_back(value);
    }
    alpha.push_back(shape.alpha);
    beta.push_back(shape.beta);
    for (Index i = 0; i < counts.back(); ++i) {
      const GemmTrial& item = items.emplace_back(shape, random);
      references.push_back(item.reference());
      a.push_back(item.a.data());
      b.push_back(item.b.data());
      c.push_back(item.c.data());
    }
  }
  call_blas(interface, precision, "gemm_batch",
            {Layout{}, op_a, op_b, m, n, k, alpha, a.data(), lda, b.data(), ldb, beta, c.data(),
             ldc, std::ssize(counts), counts});
  for (std::size_t i = 0; i < items.size(); ++i)
    ASSERT_EQ(references[i].mismatch(Dense(items[i].c)), "") << i;
}

// The items lie side by side and share A, so together they are one wide product.
void check_strided(Precision precision, Interface interface, Random& random) {
  constexpr Index kCount = 40;
  constexpr Index n = 7;
  interface.row_major = false;
  const GemmTrial whole({precision, 33, n * kCount, 21, interface, 'N', 'N', 2, 0.5, {1, 2, 3}},
                        random);
  const Reference reference = whole.reference();
  const auto& [shape, a, b, c] = whole;
  call_blas(
      interface, precision, "gemm_batch_strided",
      {Layout{}, op_flag('N'), op_flag('N'), shape.m, n, shape.k, shape.alpha, a.data(), a.ld(),
       Index{0}, b.data(), b.ld(), n * b.ld(), shape.beta, c.data(), c.ld(), n * c.ld(), kCount});
  EXPECT_EQ(reference.mismatch(Dense(c)), "");
}

TEST_EACH_PRECISION(Batches);

TEST_P(Batches, AreRightOnDeviceAndHost) {
  const auto every_spelling = [&] {
    Random random(1);
    for (const Interface& interface : all_interfaces()) {
      check_grouped(precision, interface, random);
      check_strided(precision, interface, random);
    }
  };
  const Outcome outcome = sandbox.run_on_device({}, every_spelling);
  EXPECT_EQ(outcome.all_device_calls(), 2 * std::ssize(all_interfaces()));
  sandbox.run_on_device({{"OFFBLAS_DEVICE_MEMORY", "256K"}}, every_spelling);
  EXPECT_EQ(sandbox.run({{"OFFBLAS_MODE", "host"}}, every_spelling).all_device_calls(), 0);
}

// As with gemm, the host's own routine might read A and B.
TEST(GroupedBatch, WithAZeroAlphaIsNotForwarded) {
  Sandbox sandbox;
  use_openblas_with(sandbox, R"(
    typedef void* P;
    void dgemm_(P p, P q, P m, P n, P k, double* x, double* a, P la, double* b, P lb, double* y, double* c) {
      *c = *x * *a * *b + *y * *c;
    }
    void dgemm_batch_(P p, P q, P m, P n, P k, P x, P a, P la, P b, P lb, P y, double** c) { **c = -1; })");
  sandbox.run({}, [] {
    const auto result_with = [](double alpha) {
      double unread = NAN, c = 3;
      const std::array<const void*, 1> inputs{&unread}, results{&c};
      const std::vector<FlagArgument> op{op_flag('N')};
      const std::vector<Index> one{1};
      call_blas({.is_cblas = false}, Precision::f64, "gemm_batch",
                {op, op, one, one, one, std::vector<Scalar>{alpha}, inputs.data(), one,
                 inputs.data(), one, std::vector<Scalar>{2}, results.data(), one, Index{1}, one});
      return c;
    };
    EXPECT_EQ(result_with(1), -1);
    EXPECT_EQ(result_with(0), 6);
  });
}

}  // namespace
}  // namespace offblas::test
