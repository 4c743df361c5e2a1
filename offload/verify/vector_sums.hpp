#pragma once

#include <cstddef>
#include <cstdint>

#include "problem/precision.hpp"

namespace offblas {

// The inner loops of the result checks, which use the widest SIMD vectors that the processor has.
// Each takes arrays of `count` contiguous elements. Weights are real, and an array of weights for
// complex elements holds each weight twice: for the real part and for the imaginary part.

// The result of `weighted_sum`: the dot product of real weights with the elements.
struct WeightedSum {
  Scalar sum;

  // The sum of the elements' squared absolute values, if it was requested. It is accumulated in the
  // elements' own precision, so it may overflow.
  double squares = 0;
};

// Computes the sum of weights[i] * elements[i] over `count` contiguous elements.
WeightedSum weighted_sum(Precision precision, const std::byte* weights, const std::byte* elements,
                         Index count, bool wants_squares);

// Computes sums[i] += weight * elements[i] over `count` contiguous elements, which are conjugated
// first if `conjugates`.
void add_multiple(Precision precision, double weight, bool conjugates, const std::byte* elements,
                  Index count, std::byte* sums);

struct InnerProduct {
  Scalar value;

  // The sum of the absolute values of the inner product's terms, which scales its rounding error.
  double magnitude = 0;
};

// Computes the sum of left[i] * right[i] over `count` contiguous elements, in double precision.
InnerProduct inner_product(Precision precision, const std::byte* left, const std::byte* right,
                           Index count, bool conjugates_right);

// The checksum of `count` 32-bit words of a matrix column. Any change to a single word changes it.
// kernels/lapack/checks.cl computes the same checksum on the device. `first_word` is the index of
// the first word, counted from the top of the column.
std::uint32_t checksum(const std::byte* words, Index count, Index first_word, std::uint32_t salt);

// For a matrix that arrives row by row: adds the contributions of `count` elements of one row to
// their columns' checksums. `sums` has one entry for each 32-bit word, and a column's checksum is
// the total of its element's entries.
void add_to_checksums(const std::byte* elements, Index count, Index words_per_element, Index row,
                      std::uint32_t salt, std::uint32_t* sums);

}  // namespace offblas
