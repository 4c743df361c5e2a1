#include "offload/worker/qualification.hpp"
#include "problem/elements.hpp"

namespace offblas {
namespace {

// Multiplies a triangle by some vectors, and then solves with it to get them back. The triangle's
// diagonal is 2, so all arithmetic is exact.
void test_product_and_solve(Candidate& candidate, Index vectors, bool is_transposed) {
  constexpr Index kOrder = kThinSolveRows + 13;
  const Precision precision = candidate.variant.precision;
  const Index bytes = element_bytes(precision);
  const DeviceMatrix source = result_matrix(precision, 0, kOrder, kOrder + vectors);
  const DeviceMatrix x = result_matrix(precision, kOrder * kOrder, kOrder, vectors);
  const DeviceMatrix product = result_matrix(precision, kOrder * source.cols, kOrder, vectors);
  const DeviceMatrix solved =
      result_matrix(precision, product.offset + kOrder * vectors, kOrder, vectors);
  std::vector<std::byte> memory(solved.extent().offset + solved.extent().bytes);
  std::uniform_int_distribution<int> small(-2, 2);
  fill_matrix(host_view(source, memory), [&](Index row, Index col) {
    return row == col ? Scalar(2) : Scalar(small(candidate.random), small(candidate.random));
  });
  const auto triangle_of = [&](const auto& whole) {
    const auto lower =
        whole.col_range({0, kOrder}).as_triangle(Structure::triangular, /*lower=*/true);
    return is_transposed ? lower.adjoint() : lower;
  };
  const DeviceMatrix triangle = triangle_of(source);
  const Region partials{
      Pool::partials, 0,
      bytes * thin_partial_sums(thin_layout_of(triangle, vectors), /*is_mirrored=*/false)};
  candidate.allocate(Pool::partials, partials.bytes);
  candidate.upload(Pool::result, memory.data(), std::ssize(memory));
  candidate.launch(command::ThinProduct{triangle, x, product, /*alpha=*/1, partials});
  candidate.launch(command::CopyForResident{{product, solved}});
  candidate.launch(command::ThinSolve{triangle, solved, /*alpha=*/1});
  candidate.download_result(memory);

  with_element_type(precision, [&]<class Element>(Element) {
    const MatrixView left = triangle_of(host_view(source, memory)), right = host_view(x, memory);
    for (Index at = 0; at < right.size(); ++at) {
      const Index row = at % kOrder, col = at / kOrder;
      Element sum = 0;
      for (Index k = 0; k < kOrder; ++k)
        sum += load<Element>(left, row, k) * load<Element>(right, k, col);
      expect_right(sum == load<Element>(host_view(product, memory), row, col), "thin product");
      expect_right(
          load<Element>(right, row, col) == load<Element>(host_view(solved, memory), row, col),
          "thin solve");
    }
  });
}

}  // namespace

void qualify_resident(Candidate& candidate) {
  for (const bool is_transposed : {false, true}) {
    for (const Index vectors : {1, 3}) test_product_and_solve(candidate, vectors, is_transposed);
  }
}

}  // namespace offblas
