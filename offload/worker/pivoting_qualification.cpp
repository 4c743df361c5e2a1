#include "kernels/lapack/aux_layout.hpp"
#include "offload/worker/qualification.hpp"
#include "problem/elements.hpp"

namespace offblas {
namespace {

// The operands of a test panel, side by side in one buffer. The matrix has 1 on its diagonal,
// except where a test sets other values, and enough rows for two work-groups.
struct PanelUnderTest {
  static constexpr Index kWidth = 3;

  explicit PanelUnderTest(const Candidate& candidate)
      : precision(candidate.variant.precision),
        last(symv_group_items(lapack_group_items(candidate.variant.kernel)) + kWidth) {
    for (Index i = 0; i < order; ++i) set(i, i, 1);
  }

  void set(Index row, Index col, double value) const {
    fill_matrix(host_view(square, memory).block({{row, row + 1}, {col, col + 1}}),
                [&](Index, Index) { return value; });
  }
  Scalar at(const DeviceMatrix& matrix, Index row, Index col) const {
    return with_element_type(precision, [&]<class Element>(Element) {
      return Scalar(load<Element>(host_view(matrix, memory), row, col));
    });
  }
  bool has_pivots(const std::array<Index, kWidth>& wanted) const {
    const MatrixView found = host_view(pivots, memory);
    return std::array{pivot_in(found, 0), pivot_in(found, 1), pivot_in(found, 2)} == wanted;
  }
  command::SymmetricPanel panel() const {
    return {square, work, pivots, notes, /*base=*/0, kWidth, /*is_hermitian=*/true};
  }
  void run(Candidate& candidate, const auto& command) {
    candidate.upload(Pool::result, memory.data(), std::ssize(memory));
    candidate.launch(command);
    candidate.download_result(memory);
  }

  const Precision precision;
  const Index last, order = last + 1;
  const DeviceMatrix square = result_matrix(precision, 0, order, order),
                     factors = result_matrix(precision, order*order, order, order),
                     pivots = result_matrix(precision, 2 * order * order, 1, order),
                     notes = result_matrix(precision, pivots.offset + order, 1, order),
                     work = result_matrix(precision, notes.offset + order, order,
                                          SymmetricPanelLayout{kWidth}.cols());
  std::vector<std::byte> memory =
      std::vector<std::byte>(work.extent().offset + work.extent().bytes);
};

// The first and the last row form a 2 x 2 pivot with a zero diagonal. The third step must then swap
// in the row before the last, whose diagonal element is large.
void test_lasyf(Candidate& candidate) {
  PanelUnderTest test(candidate);
  const Index last = test.last;
  for (const Index i : {Index{0}, last}) test.set(i, i, 0);
  test.set(last, 0, 4);
  test.set(2, 0, 2);
  test.set(1, 1, 5);
  test.set(last - 1, 2, 8);
  test.set(last - 1, last - 1, 32);
  test.run(candidate, command::Lasyf{test.panel(), test.factors, /*prefers_last=*/false});
  expect_right(test.has_pivots({0, last, last - 1}) && test.at(test.factors, 1, 0) == 4.0 &&
                   test.at(test.factors, 2, 1) == 0.5 && test.at(test.factors, 2, 2) == 32.0 &&
                   test.at(test.factors, last - 1, 2) == 0.25 &&
                   test.at(test.square, last, last) == 5.0,
               "indefinite factorisation");
}

// Eliminating the largest diagonal element reduces the second largest from 13 to 9, below the
// third.
void test_pstrf(Candidate& candidate) {
  PanelUnderTest test(candidate);
  const Index last = test.last;
  test.set(last, last, 16);
  test.set(0, 0, 13);
  test.set(last, 0, 8);
  test.set(4, 4, 10);
  test.run(candidate, command::PstrfPanel{test.panel()});
  expect_right(test.has_pivots({last, 4, last}) && test.at(test.notes, 0, 2) == 9.0,
               "pivoted Cholesky factorisation");
}

}  // namespace

void qualify_pivoting(Candidate& candidate) {
  test_lasyf(candidate);
  test_pstrf(candidate);
}

}  // namespace offblas
