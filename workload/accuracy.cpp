#include "workload/accuracy.hpp"

#include <random>

#include "offload/verify/rounding.hpp"
#include "problem/elements.hpp"
#include "workload/parallel.hpp"

namespace offblas {

void spread_exponents(const Problem& problem, int range) {
  std::minstd_rand random;
  std::uniform_int_distribution<int> exponent(-range, range);
  with_element_type(problem.precision(), [&]<class Element>(Element) {
    for (const MatrixView& operand : {problem.a, problem.b}) {
      auto* values = reinterpret_cast<Element*>(operand.data);
      for (Index i = 0; i < operand.size(); ++i)
        values[i] = scaled(narrow_to<Element>(std::ldexp(1, exponent(random))), values[i]);
    }
  });
}

RoundingError rounding_error(const Problem& solved) {
  using Exact = std::complex<long double>;
  constexpr Index kSamples = 512;
  std::vector<double> errors(kSamples);
  with_element_type(solved.precision(), [&]<class Element>(Element) {
    in_parallel(kSamples, /*min_part=*/1, [&](Range samples) {
      for (Index sample = samples.begin; sample < samples.end; ++sample) {
        // Multiplying by primes scatters the samples over the matrix.
        const Index row = sample * 7919 % solved.m(), col = sample * 7907 / 3 % solved.n();
        Exact sum = 0;
        long double magnitude = 0;
        for (Index k = 0; k < solved.k(); ++k) {
          const Exact term = scaled(Exact(load<Element>(solved.a, row, k)),
                                    Exact(load<Element>(solved.b, k, col)));
          sum += term;
          magnitude += std::sqrt(std::norm(term));
        }
        const long double error = std::abs(Exact(load<Element>(solved.c, row, col)) - sum);
        errors[sample] = static_cast<double>(error / magnitude) / unit_roundoff(solved.precision());
      }
    });
  });
  RoundingError error;
  for (const double each : errors) {
    error.typical += each * each / kSamples;
    error.largest = std::max(error.largest, each);
  }
  error.typical = std::sqrt(error.typical);
  return error;
}

}  // namespace offblas
