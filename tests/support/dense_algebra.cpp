#include "tests/support/dense_algebra.hpp"

namespace offblas::test {

long double roundoff_in(Precision precision) { return is_double(precision) ? 0x1p-53 : 0x1p-24; }

// By parts, since std::complex would check each product for NaN.
Dense operator*(const Dense& left, const Dense& right) {
  const Dense rows = left.op('T');
  return Dense::of(left.rows, right.cols, [&](Index row, Index col) {
    long double real = 0, imaginary = 0;
    for (Index i = 0; i < right.rows; ++i) {
      const Exact &a = rows(i, row), &b = right(i, col);
      real += a.real() * b.real() - a.imag() * b.imag();
      imaginary += a.real() * b.imag() + a.imag() * b.real();
    }
    return Exact(real, imaginary);
  });
}

Dense operator-(Dense left, const Dense& right) {
  for (std::size_t i = 0; i < left.values.size(); ++i) left.values[i] -= right.values.at(i);
  return left;
}

Dense diagonal_matrix(Index rows, Index cols, const std::function<long double(Index)>& value) {
  return Dense::of(rows, cols, [&](Index row, Index col) { return row == col ? value(row) : 0; });
}

Dense random_matrix(Index rows, Index cols, Precision precision, Random& random) {
  return Dense::of(rows, cols, [&](Index, Index) { return Exact(random.value(precision)); });
}

Dense rounded_to(Precision precision, Dense matrix) {
  for (Exact& value : matrix.values)
    value = is_double(precision) ? Exact(Scalar(value)) : Exact(std::complex<float>(value));
  return matrix;
}

Dense scaled_columns(Dense matrix, const std::vector<long double>& factors) {
  for (Index i = 0; i < std::ssize(matrix.values); ++i)
    matrix.values[i] *= factors.at(i / matrix.rows);
  return matrix;
}

Dense hermitian_from(const Dense& lower) {
  return Dense::of(lower.rows, lower.cols, [&](Index row, Index col) {
    const Exact value = lower(std::max(row, col), std::min(row, col));
    return row == col ? value.real() : row > col ? value : std::conj(value);
  });
}

Dense triangle_of(const Dense& matrix, char uplo) {
  return Dense::of(matrix.rows, matrix.cols, [&](Index row, Index col) {
    return (uplo == 'L' ? row >= col : row <= col) ? matrix(row, col) : NAN;
  });
}

long double longest_column(const Dense& matrix) {
  long double most = 0;
  for (Index col = 0; col < matrix.cols; ++col) {
    long double squares = 0;
    for (Index row = 0; row < matrix.rows; ++row) squares += std::norm(matrix(row, col));
    if (std::isnan(squares)) return squares;
    most = std::max(most, squares);
  }
  return std::sqrt(most);
}

long double orthogonality_error(const Dense& left, const Dense& right, Precision precision) {
  const Dense identity = diagonal_matrix(left.cols, left.cols, [](Index) { return 1; });
  return longest_column(left.op('C') * right - identity) / roundoff_in(precision);
}

Dense reflected_at_random(Dense a, Precision precision, Random& random) {
  Dense v(0, 0);
  for (int turn = 0; turn < 6; ++turn, a = a.op('C')) {
    if (turn % 2 == 0 || v.rows != a.rows) v = random_matrix(a.rows, 1, precision, random);
    a = a - scaled_columns(v, {2 / std::pow(longest_column(v), 2)}) * (v.op('C') * a);
  }
  return a;
}

std::map<std::string, Dense> hard_matrices(Index rows, Index cols, Precision precision,
                                           Random& random) {
  const long double rounding = roundoff_in(precision),
                    far = is_double(precision) ? 0x1p450L : 0x1p45L;
  const auto full = [&](const Dense& a) { return reflected_at_random(a, precision, random); };
  const auto banded = [&](const std::function<long double(Index)>& diagonal,
                          const std::function<long double(Index)>& beside) {
    return Dense::of(rows, cols, [&](Index row, Index col) {
      return row == col ? diagonal(row) : std::abs(row - col) == 1 ? beside(std::max(row, col)) : 0;
    });
  };
  // Copies of Wilkinson's W21, whose eigenvalues come in close pairs.
  const auto glued = [&](long double glue) {
    return banded([](Index i) { return std::abs(i % 21 - 10); },
                  [=](Index i) { return i % 21 == 0 ? glue : 1; });
  };
  const auto weighted = [&](const std::function<long double(Index)>& weight) {
    return Dense::of(rows, cols, [&](Index row, Index col) {
      return Exact(random.value(precision)) * weight(row) * weight(col);
    });
  };
  const Index most = std::max(rows, cols);
  const auto graded = [&](Index i) {
    return std::pow(rounding, (rows == cols ? 4.0L : 1.0L) * i / most);
  };
  return {{"glued", glued(std::sqrt(rounding))},
          {"glued, full", full(glued(100 * rounding))},
          {"clustered",
           full(diagonal_matrix(rows, cols, [&](Index i) { return i % 3 + 20 * i * rounding; }))},
          {"graded down", weighted(graded)},
          {"graded up", weighted([&](Index i) { return graded(most - i); })},
          {"of low rank",
           full(diagonal_matrix(rows, cols, [](Index i) { return i % 50 == 0 ? i + 1 : 0; }))},
          {"all ones", Dense::of(rows, cols, [](Index, Index) { return 1; })},
          {"diagonal", diagonal_matrix(rows, cols, [](Index i) { return i * 37 % 101 - 50; })},
          {"second difference", banded([](Index) { return 2; }, [](Index) { return -1; })},
          {"huge", weighted([&](Index) { return far; })},
          {"tiny", weighted([&](Index) { return 1 / far; })}};
}

}  // namespace offblas::test
