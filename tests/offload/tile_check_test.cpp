#include "offload/verify/tile_check.hpp"

#include "offload/device_blas/workspace.hpp"
#include "problem/elements.hpp"
#include "tests/support/matrix.hpp"
#include "tests/support/per_precision.hpp"

namespace offblas::test {
namespace {

TEST_EACH_PRECISION(DeepCheck);

// The right values of a patch must pass, and each must be missed when it is 1% of its terms out.
template <class Element>
void expect_patch_is_judged(const Problem& problem, const Block& patch) {
  std::array<Element, 4> values{};
  for (Index i = 0; i < 4; ++i) {
    for (Index k = 0; k < problem.k(); ++k) {
      values[i] += load<Element>(problem.a, patch.rows.begin + i % 2, k) *
                   load<Element>(problem.b, k, patch.cols.begin + i / 2);
    }
  }
  const DeviceMatrix arrived =
      dense_by_columns({Pool::result, 0, sizeof values}, problem.precision(), 2, 2);
  TileCheck check(problem, {problem.c.whole(), patch, arrived});
  check.prepare();
  EXPECT_TRUE(check.accepts(reinterpret_cast<std::byte*>(values.data())));
  for (std::size_t i = 0; i < values.size(); ++i) {
    std::array spoilt = values;
    spoilt[i] += narrow_to<Element>(0.01 * static_cast<double>(problem.k()));
    EXPECT_FALSE(check.accepts(reinterpret_cast<std::byte*>(spoilt.data()))) << i;
  }
}

// Long rows are read in parts, which lie before, across and beyond the diagonal.
TEST_P(DeepCheck, JudgesEveryStructureOnEitherSide) {
  constexpr Index kOrder = 3100;
  with_element_type(precision, [&]<class Element>(Element) {
    Random random(1);
    // Overlapping columns keep the matrix small.
    std::vector<Element> elements(4 * kOrder);
    for (Element& element : elements) element = narrow_to<Element>(random.value(precision));
    const MatrixView square = col_major(precision, elements.data(), kOrder, kOrder, 3);
    for (int round = 0; round < 100; ++round) {
      const auto any_general = [&] {
        const MatrixView view = random.between(0, 1) == 0 ? square : square.transposed();
        return random.between(0, 1) == 0 ? view : view.conjugate();
      };
      const auto any_pair = [&] {
        const Index first = random.pick(
            std::array<Index, 6>{0, 1023, 1024, 2047, kOrder - 2, random.between(0, kOrder - 2)});
        return Range{first, first + 2};
      };
      const auto structure = static_cast<Structure>(round % 5);
      const Problem problem{1, 0, any_general().as_triangle(structure, random.between(0, 1) == 0),
                            any_general(), square};
      SCOPED_TRACE(round);
      expect_patch_is_judged<Element>(round % 2 == 0 ? problem : problem.transposed(),
                                      {any_pair(), any_pair()});
    }
  });
}

}  // namespace
}  // namespace offblas::test
