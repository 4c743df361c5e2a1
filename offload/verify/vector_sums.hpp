#pragma once

#include <cstddef>
#include <cstdint>

#include "problem/precision.hpp"

namespace offblas {

// The inner loops of the checks, in the widest vectors that the processor has. Each takes runs of
// `count` elements that lie side by side. Weights are real, with one for each part of an element.

struct WeightedSum {
  Scalar sum;
  double squares = 0;  // Of the elements, if asked for. In their precision, so it may overflow.
};
WeightedSum weighted_sum(Precision precision, const std::byte* weights, const std::byte* elements,
                         Index count, bool wants_squares);

// sums += weight * elements
void add_multiple(Precision precision, double weight, bool conjugates, const std::byte* elements,
                  Index count, std::byte* sums);

struct InnerProduct {
  Scalar value;
  double magnitude = 0;  // The sum of the terms' sizes.
};
InnerProduct inner_product(Precision precision, const std::byte* left, const std::byte* right,
                           Index count, bool conjugates_right);

// Changes with any change to one word. kernels/lapack/checks.cl computes the same. `first_word`
// counts from the top of the column.
std::uint32_t checksum(const std::byte* words, Index count, Index first_word, std::uint32_t salt);

// What some elements of one row add to their columns' checksums, with a sum for each word.
void add_to_checksums(const std::byte* elements, Index count, Index words_per_element, Index row,
                      std::uint32_t salt, std::uint32_t* sums);

}  // namespace offblas
