#include "host/plain_loops.hpp"

#include "problem/elements.hpp"

namespace offblas {

void run_in_loops(const Problem& problem) {
  with_element_type(problem.precision(), [&]<class Element>(Element) {
    const auto alpha = narrow_to<Element>(problem.alpha);
    const auto beta = narrow_to<Element>(problem.beta);
    const Index depth = problem.is_degenerate() ? 0 : problem.k();
    for (Index col = 0; col < problem.n(); ++col) {
      for (Index row = 0; row < problem.m(); ++row) {
        Element sum{};
        for (Index k = 0; k < depth; ++k) {
          sum += load<Element>(problem.a, row, k) * load<Element>(problem.b, k, col);
        }
        if (depth > 0) sum = scaled(alpha, sum);
        if (beta != Element{}) sum += scaled(beta, load<Element>(problem.c, row, col));
        store(problem.c, row, col, sum);
      }
    }
  });
}

}  // namespace offblas
