#pragma once

#include "tests/support/dense_algebra.hpp"

namespace offblas::test {

// Inputs on which the host's LAPACK is far more accurate than a normwise bound says, and ordinary
// ones beside them. Their elements have at most 20 bits, so small multiples of them are exact.
struct StructuredMatrix {
  // Which calls with vectors the device must take whole.
  enum class OnDevice { every_driver, divide_and_conquer, none };

  std::string name;
  Dense matrix;
  OnDevice on_device;
};

std::vector<StructuredMatrix> structured_hermitian_matrices(Precision precision, Random& random);
std::vector<StructuredMatrix> structured_general_matrices(Precision precision, Random& random);

}  // namespace offblas::test
