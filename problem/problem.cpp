#include "problem/problem.hpp"

namespace offblas {

Problem Problem::item(Index index) const {
  Problem single{alpha, beta, a, b, c, operation};
  if (repetitions == nullptr) return single;
  const std::array views{&single.a, &single.b, &single.c};
  for (std::size_t i = 0; i < views.size(); ++i) {
    const auto [addresses, stride] = (*repetitions)[i];
    std::byte*& data = views[i]->data;
    data = addresses != nullptr ? static_cast<std::byte*>(const_cast<void*>(addresses[index]))
                                : data + index * stride * element_bytes(precision());
  }
  return single;
}

Problem Problem::term(Index index) const {
  if (index == 0) return gemm_problem(alpha, a, b, beta, c);
  if (c.shape.structure == Structure::hermitian)
    return gemm_problem(std::conj(alpha), b.adjoint(), a.adjoint(), /*beta=*/1, c);
  return gemm_problem(alpha, b.transposed(), a.transposed(), /*beta=*/1, c);
}

double operand_bytes(const Problem& problem) {
  const double b_bytes = problem.b.is_same_memory(problem.a) ? 0 : problem.b.stored_bytes();
  return static_cast<double>(problem.count) *
         (problem.a.stored_bytes() + b_bytes + problem.c.stored_bytes());
}

}  // namespace offblas
