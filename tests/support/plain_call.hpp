#pragma once

#include "tests/support/blas_call.hpp"
#include "tests/support/matrix.hpp"

namespace offblas::test {

// A call on plain memory with no reference result, for tests that make very many or very large
// ones.
class PlainCall {
 public:
  // The elements of an operand, by columns. A right operand has the depth down its columns.
  using Filler = std::function<std::vector<Scalar>(Index rows, Index cols, bool is_right)>;

  // Sizes are as Trial takes them. Without a filler, values are from -1 to 1. Triangles and
  // definite matrices get a diagonal that suits their rows.
  PlainCall(std::string routine, Precision precision, std::array<Index, 3> sizes, Random& random,
            Filler filler = nullptr);

  void call() const { call_blas({.is_cblas = false}, precision_, routine_, arguments_); }

  // In the order of the arguments.
  std::vector<std::byte>& operand(std::size_t index) { return operands_[index]; }

 private:
  const void* add(const std::vector<Scalar>& values);

  std::string routine_;
  Precision precision_;
  std::vector<std::vector<std::byte>> operands_;
  std::vector<Argument> arguments_;
};

}  // namespace offblas::test
