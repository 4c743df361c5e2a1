#include "tests/support/structured_matrices.hpp"

namespace offblas::test {
namespace {

using enum StructuredMatrix::OnDevice;
using Scales = std::function<long double(Index)>;

// Most matrices are small, yet larger than two of LAPACK's leaves. In the larger ones the device
// multiplies up merges.
constexpr Index kSmallOrder = 54, kLargeOrder = 104;

std::vector<StructuredMatrix> with_few_bits(std::vector<StructuredMatrix> all) {
  const auto shortened = [](long double part) {
    const int exponent = part != 0 ? std::ilogb(part) - 19 : 0;
    return std::ldexp(std::round(std::ldexp(part, -exponent)), exponent);
  };
  for (StructuredMatrix& each : all) {
    for (Exact& value : each.matrix.values)
      value = {shortened(value.real()), shortened(value.imag())};
  }
  return all;
}

long double unscaled(Index /*index*/) { return 1; }

// From 1 down to `ratio`.
Scales falling(Index count, long double ratio) {
  return [=](Index i) { return std::pow(ratio, 1.0L * i / (count - 1)); };
}

Scales shuffled(Index count, const Scales& scales) {
  return [=](Index i) { return scales(i * 23 % count); };
}

Dense scaled_by(const Dense& a, const Scales& rows, const Scales& columns) {
  return Dense::of(a.rows, a.cols,
                   [&](Index row, Index col) { return a(row, col) * rows(row) * columns(col); });
}

// Dense and well conditioned, so that its elements determine even the smallest values of any
// scaling of it to high relative accuracy. Its lower triangle is that of a definite matrix.
Dense well_conditioned(Index rows, Index cols, Precision precision, Random& random) {
  return Dense::of(rows, cols, [&](Index row, Index col) {
    return (row == col ? 4.0L : 0.0L) + Exact(random.value(precision)) / std::sqrt(1.0L * cols);
  });
}

// Keeps the elements of which `is_kept` holds.
Dense masked(const Dense& a, const std::function<bool(Index row, Index col)>& is_kept) {
  return Dense::of(a.rows, a.cols,
                   [&](Index row, Index col) { return is_kept(row, col) ? a(row, col) : 0; });
}

// Three blocks on the diagonal. The values of the first two interleave, and the last is tiny.
Dense blocks_of_different_scales(Precision precision, Random& random) {
  constexpr Index kOrder = kLargeOrder + 56;
  const auto block_of = [](Index i) { return i < 28 ? 0 : i < 28 + kLargeOrder ? 1 : 2; };
  const Dense blocks = masked(well_conditioned(kOrder, kOrder, precision, random),
                              [&](Index row, Index col) { return block_of(row) == block_of(col); });
  const long double tiny = is_double(precision) ? 1e-30L : 1e-4L;
  return scaled_by(
      blocks, [&](Index i) { return block_of(i) == 2 ? tiny : 1; }, unscaled);
}

Dense tridiagonal(Index order, const Scales& diagonal, const Scales& beside) {
  return Dense::of(order, order, [&](Index row, Index col) {
    return row == col ? diagonal(row) : std::abs(row - col) == 1 ? beside(std::max(row, col)) : 0;
  });
}

}  // namespace

std::vector<StructuredMatrix> structured_hermitian_matrices(Precision precision, Random& random) {
  constexpr Index n = kSmallOrder;
  const long double steep = is_double(precision) ? 1e-7L : 1e-3L, penalty = 1 / (steep * steep);
  const long double extreme = is_double(precision) ? 1e-100L : 1e-12L;
  const auto dense = [&](Index order) { return well_conditioned(order, order, precision, random); };
  const auto graded = [&](Index order, const Scales& scales) {
    return scaled_by(dense(order), scales, scales);
  };
  const auto with_penalties = [&](Dense a, std::initializer_list<Index> rows) {
    for (const Index row : rows) a(row, row) = penalty;
    return a;
  };
  const Dense samples = random_matrix(kLargeOrder, 2 * kLargeOrder, precision, random);
  const Dense string = tridiagonal(
      kLargeOrder, [](Index) { return 2; }, [](Index) { return -1; });
  std::vector<StructuredMatrix> all{
      {"random", random_matrix(n, n, precision, random), every_driver},
      {"covariance", samples * samples.op('C'), every_driver},
      {"covariance of mixed units", graded(n, shuffled(n, falling(n, 0.1L))), every_driver},
      {"with a large mean",
       Dense::of(n, n, [&](Index, Index) { return 100.0L + Exact(random.value(precision)); }),
       every_driver},
      {"graded down", graded(kLargeOrder, falling(kLargeOrder, steep)), divide_and_conquer},
      {"graded up", graded(n, falling(n, 1 / steep)), divide_and_conquer},
      {"graded in no order", graded(n, shuffled(n, falling(n, steep))), divide_and_conquer},
      {"graded nearly to underflow", graded(n, falling(n, extreme)), none},
      {"blocks of different scales", blocks_of_different_scales(precision, random),
       divide_and_conquer},
      {"padded with a large diagonal",
       with_penalties(masked(dense(n), [](Index row, Index) { return row < n - 3; }),
                      {n - 3, n - 2, n - 1}),
       none},
      {"dense, with penalties", with_penalties(dense(n), {0, n - 1}), divide_and_conquer},
      {"a string with a penalty", with_penalties(string, {0}), divide_and_conquer},
      {"Gauss-Hermite",
       tridiagonal(
           n, [](Index) { return 0; }, [](Index i) { return std::sqrt(i); }),
       divide_and_conquer},
      {"a chain with two edge states",
       tridiagonal(
           n, [](Index) { return 0; }, [](Index i) { return i % 2 == 0 ? 1 : 0.625; }),
       divide_and_conquer},
      {"five diagonals", masked(dense(n), [](Index row, Index col) { return row - col <= 2; }),
       divide_and_conquer},
      {"diagonal", diagonal_matrix(n, n, shuffled(n, falling(n, 0.5L))), none}};
  for (StructuredMatrix& each : all) each.matrix = hermitian_from(each.matrix);
  return with_few_bits(std::move(all));
}

std::vector<StructuredMatrix> structured_general_matrices(Precision precision, Random& random) {
  constexpr Index n = kSmallOrder;
  const long double steep = is_double(precision) ? 1e-14L : 1e-6L;
  const long double huge = is_double(precision) ? 1e150L : 1e14L;
  const auto dense = [&](Index rows, Index cols) {
    return well_conditioned(rows, cols, precision, random);
  };
  const auto ordinary = [&](Index rows, Index cols) {
    return random_matrix(rows, cols, precision, random);
  };
  const auto by_columns = [&](const Dense& a, long double ratio) {
    return scaled_by(a, unscaled, falling(a.cols, ratio));
  };
  const auto by_rows = [&](const Dense& a, long double ratio) {
    return scaled_by(a, falling(a.rows, ratio), unscaled);
  };
  Dense penalised = dense(n, n);
  penalised(0, 0) = 1 / steep;
  const Dense companion = Dense::of(n, n, [&](Index row, Index col) {
    return row == 0 ? std::pow(huge, 1 - 1.0L * col / n) : row == col + 1 ? 1 : 0;
  });
  return with_few_bits(
      {{"random", ordinary(n, n), every_driver},
       {"random and tall", ordinary(3 * n, n), every_driver},
       {"random and wide", ordinary(n, 3 * n), every_driver},
       {"random and slightly wide", ordinary(kLargeOrder, kLargeOrder + 30), every_driver},
       {"columns of mixed units", by_columns(ordinary(2 * n, n), 0.05L), every_driver},
       {"graded columns", by_columns(dense(kLargeOrder, kLargeOrder), steep), divide_and_conquer},
       {"rising columns", by_columns(dense(n, n), 1 / steep), divide_and_conquer},
       {"graded rows", by_rows(dense(n, n), steep), divide_and_conquer},
       {"tall, with graded columns", by_columns(ordinary(2 * n, n), steep), divide_and_conquer},
       {"tall, with graded rows", by_rows(ordinary(2 * n, n), steep), divide_and_conquer},
       {"wide, with graded rows", by_rows(ordinary(n, 2 * n), steep), divide_and_conquer},
       {"slightly wide, with graded rows", by_rows(ordinary(n, n + 9), steep), divide_and_conquer},
       {"blocks of different scales", blocks_of_different_scales(precision, random),
        divide_and_conquer},
       {"with a penalty", penalised, divide_and_conquer},
       {"companion", companion, none},
       {"bidiagonal",
        masked(ordinary(n, n), [](Index row, Index col) { return col == row || col == row + 1; }),
        divide_and_conquer},
       {"five diagonals",
        masked(dense(n, n), [](Index row, Index col) { return std::abs(row - col) <= 2; }),
        divide_and_conquer},
       {"diagonal", diagonal_matrix(n, n, shuffled(n, falling(n, 0.5L))), none}});
}

}  // namespace offblas::test
