#include "problem/problem.hpp"

namespace offblas {

Problem Problem::item(Index index) const {
  Problem one{alpha, beta, a, b, c, operation};
  if (repetitions == nullptr) return one;
  const std::array views{&one.a, &one.b, &one.c};
  for (std::size_t i = 0; i < views.size(); ++i) {
    const auto [addresses, stride] = (*repetitions)[i];
    std::byte*& data = views[i]->data;
    data = addresses != nullptr ? static_cast<std::byte*>(const_cast<void*>(addresses[index]))
                                : data + index * stride * element_bytes(precision());
  }
  return one;
}

Problem Problem::term(Index index) const {
  if (index == 0) return {alpha, beta, a, b, c};
  if (c.shape.structure != Structure::hermitian)
    return {alpha, 1, b.transposed(), a.transposed(), c};
  return {std::conj(alpha), 1, b.transposed().conjugate(), a.transposed().conjugate(), c};
}

double operand_bytes(const Problem& problem) {
  const double b_bytes = problem.b.is_same_memory(problem.a) ? 0 : problem.b.stored_bytes();
  return static_cast<double>(problem.count) *
         (problem.a.stored_bytes() + b_bytes + problem.c.stored_bytes());
}

}  // namespace offblas
