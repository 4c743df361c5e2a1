#include "tests/support/plain_call.hpp"

#include "problem/elements.hpp"

namespace offblas::test {
namespace {

// It outweighs the rest of its row and column, or nearly.
void strengthen_diagonal(std::vector<Scalar>& values, Index order, bool is_definite) {
  for (Index i = 0; i < order; ++i) {
    double sum = 0;
    for (Index j = 0; j < order; ++j)
      sum += std::abs(values[i + j * order]) + std::abs(values[j + i * order]);
    values[i + i * order] = sum == 0 ? 1 : is_definite ? 1.01 * sum : sum / 4;
  }
}

}  // namespace

const void* PlainCall::add(const std::vector<Scalar>& values) {
  auto& bytes = operands_.emplace_back(values.size() * element_bytes(precision_));
  with_element_type(precision_, [&]<class Element>(Element) {
    std::ranges::transform(values, reinterpret_cast<Element*>(bytes.data()), narrow_to<Element>);
  });
  return bytes.data();
}

PlainCall::PlainCall(std::string routine, Precision precision, std::array<Index, 3> sizes,
                     Random& random, Filler filler)
    : routine_(std::move(routine)), precision_(precision) {
  if (!filler) {
    filler = [&](Index rows, Index cols, bool) {
      std::vector<Scalar> values(rows * cols);
      for (Scalar& value : values) value = random.value(precision);
      return values;
    };
  }
  const Index m = sizes[0], n = sizes[1], k = sizes[2];
  const auto left = [&](Index rows, Index cols) { return add(filler(rows, cols, false)); };
  const auto right = [&](Index rows, Index cols) { return add(filler(rows, cols, true)); };
  const auto room = [&](Index count) { return add(std::vector<Scalar>(count)); };
  const auto strong = [&](Index order) {
    std::vector<Scalar> values = filler(order, order, false);
    strengthen_diagonal(values, order, routine_ == "potrf");
    return add(values);
  };
  const FlagArgument plain = op_flag('N'), uplo = uplo_flag(random.letter("UL"));
  const Scalar one = 1, zero = 0;
  if (routine_ == "gemm") {
    arguments_ = {plain, plain, m, n, k, one, left(m, k), m, right(k, n), k, zero, room(m * n), m};
  } else if (routine_ == "syrk") {
    arguments_ = {uplo, plain, m, k, one, left(m, k), m, one, room(m * m), m};
  } else if (routine_ == "syr2k") {
    arguments_ = {uplo, op_flag('T'), m, k,    one,         right(k, m),
                  k,    right(k, m),  k, zero, room(m * m), m};
  } else if (routine_ == "symm") {
    arguments_ = {side_flag('L'), uplo, m,    n,           one, left(m, m), m,
                  right(m, n),    m,    zero, room(m * n), m};
  } else if (routine_ == "gemv") {
    arguments_ = {plain, m, k, one, left(m, k), m, right(k, 1), Index{1}, zero, room(m), Index{1}};
  } else if (routine_ == "trmm" || routine_ == "trsm") {
    const char side = random.letter("LR");
    const Index order = side == 'L' ? m : n;
    arguments_ = {side_flag(side), uplo,        plain, diag_flag('N'), m, n, one, strong(order),
                  order,           right(m, n), m};
  } else if (routine_ == "getrf") {
    arguments_ = {m, n, left(m, n), m, room(m), room(1)};
  } else if (routine_ == "geqrf") {
    arguments_ = {m, n, left(m, n), m, room(m), room(64 * n), 64 * n, room(1)};
  } else if (routine_ == "gesv") {
    arguments_ = {m, n, left(m, m), m, room(m), right(m, n), m, room(1)};
  } else if (routine_ == "potrf") {
    arguments_ = {uplo, m, strong(m), m, room(1)};
  } else {
    arguments_ = {uplo, diag_flag('N'), m, strong(m), m, room(1)};
  }
}

}  // namespace offblas::test
