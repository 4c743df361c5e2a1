#pragma once

#include <memory>

#include "bench/case.hpp"
#include "problem/problem.hpp"

namespace offblas::bench {

using Vector = std::vector<Scalar>;

// A case's matrices, in memory from plain malloc.
class Operands {
 public:
  explicit Operands(const Case& shape);

  const Problem& problem() const { return problem_; }

  // Gives every matrix new random values, so that nothing can be reused from the last call.
  void refresh();

  // Calls the case's routine in a library. Row-major cases use CBLAS where it exists.
  void call(void* library) const;

  // Throws unless the result, times a random vector, agrees with the inputs times that vector. That
  // covers every element at a small share of the cost of a product.
  void check() const;

 private:
  MatrixView allocate(Index rows, Index cols, char op);

  Case case_;
  std::vector<std::unique_ptr<void, decltype(&std::free)>> storage_;
  Problem problem_;
  std::uint64_t seed_ = 0;
  Vector probe_, expected_;
};

}  // namespace offblas::bench
