#include "offload/worker/qualification.hpp"
#include "problem/elements.hpp"

namespace offblas {
namespace {

using Column = std::vector<Scalar>;

// Fills a matrix with random numbers, down to the diagonal that is `depth` below the main one.
void fill_down_to(Candidate& candidate, const MatrixView& matrix, Index depth) {
  std::uniform_real_distribution<double> part(-1, 1);
  fill_matrix(matrix, [&](Index row, Index col) {
    return row > col + depth ? 0 : Scalar{part(candidate.random), part(candidate.random)};
  });
}

Scalar value_at(const MatrixView& matrix, Index row, Index col) {
  return with_element_type(matrix.precision, [&]<class Element>(Element) {
    return Scalar(load<Element>(matrix, row, col));
  });
}

Column times(const MatrixView& matrix, const Column& x) {
  Column product(matrix.rows);
  for (Index col = 0; col < matrix.cols; ++col) {
    for (Index row = 0; row < matrix.rows; ++row)
      product[row] += value_at(matrix, row, col) * x[col];
  }
  return product;
}

// Whether two vectors with elements of about the size 1 to 10 agree but for rounding.
bool are_close(const Column& some, const Column& other, Precision precision) {
  return std::ranges::equal(some, other, [&](Scalar one, Scalar another) {
    return std::abs(one - another) < (is_double(precision) ? 1e-11 : 1e-3);
  });
}

}  // namespace

// With the panel's reflectors Q and its reduced columns H, the test is A * Q * x = Q * H * x.
void qualify_hessenberg_reduction(Candidate& candidate) {
  constexpr Index kWidth = 3;
  const Precision precision = candidate.variant.precision;
  const Lahr2Layout layout{precision, symv_tile(precision) + 5, kWidth};
  const Index n = layout.order;
  const DeviceMatrix matrix = result_matrix(precision, 0, n, n);
  const DeviceMatrix work = result_matrix(precision, n * n, layout.rows(), layout.cols());
  std::vector<std::byte> memory(work.extent().offset + work.extent().bytes);
  const MatrixView a = host_view(matrix, memory), w = host_view(work, memory);
  fill_down_to(candidate, a, n);
  fill_matrix(w.block({{0, n}, layout.first_column()}),
              [&](Index row, Index) { return std::conj(value_at(a, row, 0)); });
  const std::vector<std::byte> before = memory;
  candidate.upload(Pool::result, memory.data(), std::ssize(memory));
  candidate.launch(command::Lahr2{matrix, work, kWidth});
  candidate.download_result(memory);

  const auto reflected = [&](Column x) {
    for (Index col = kWidth - 1; col >= 0; --col) {
      const auto v = [&](Index row) { return row == col + 1 ? 1 : value_at(a, row, col); };
      Scalar weight = 0;
      for (Index row = col + 1; row < n; ++row) weight += std::conj(v(row)) * x[row];
      weight /= value_at(w, col, layout.inverse_taus().begin);
      for (Index row = col + 1; row < n; ++row) x[row] -= weight * v(row);
    }
    return x;
  };
  Column x(kWidth, 1);
  x.resize(n);
  MatrixView h = a;
  h.shape = kHessenberg;
  expect_right(
      are_close(times(host_view(matrix, before), reflected(x)), reflected(times(h, x)), precision),
      "reduction to Hessenberg form");
}

// Two chains go through several windows. With their reflectors U, which must have mixed the last
// rows too, the test is H * U * x = U * (the new H) * x.
void qualify_sweep(Candidate& candidate) {
  const Precision precision = candidate.variant.precision;
  const ChainLayout layout(precision);
  const Index n = layout.window() + 9, bulges = layout.bulges + 1;
  const DeviceMatrix matrix = result_matrix(precision, 0, 2 * n, n);
  const DeviceMatrix shifts =
      result_matrix(precision, 2 * n * n, ChainLayout::kShiftValues, bulges);
  const DeviceMatrix work =
      result_matrix(precision, shifts.offset + shifts.rows * bulges, layout.values_per_round(), 2);
  std::vector<std::byte> memory(work.extent().offset + work.extent().bytes);
  const MatrixView u = host_view(matrix, memory).row_range({0, n});
  MatrixView h = host_view(matrix, memory).row_range({n, 2 * n});
  fill_matrix(u.diagonal(), [](Index, Index) { return 1.0; });
  fill_down_to(candidate, h, 1);
  fill_matrix(h.row_range({1, n}).diagonal(), [](Index, Index) { return 4.0; });
  fill_down_to(candidate, host_view(shifts, memory), shifts.rows);
  const std::vector<std::byte> before = memory;
  candidate.upload(Pool::result, memory.data(), std::ssize(memory));
  candidate.launch(command::ChaseBulges{matrix, shifts, work, {0, n}});
  candidate.download_result(memory);

  const Column x(n, 1);
  h.shape = kHessenberg;
  const Column mixed = times(u, x);
  const auto is_mixed = [](Scalar value) { return value != 0.0 && value != 1.0; };
  expect_right(std::ranges::all_of(mixed, is_mixed) &&
                   are_close(times(host_view(matrix, before).row_range({n, 2 * n}), mixed),
                             times(u, times(h, x)), precision),
               "sweep of the QR iteration");
}

}  // namespace offblas
