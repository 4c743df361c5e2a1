#pragma once

#include <vector>

#include "problem/matrix_view.hpp"

namespace offblas {

// The bits of some elements of a matrix, at random places. They show cheaply, but without proof,
// whether the matrix has been rewritten. That decides whether a watch is worth beginning, and is a
// second line of defence behind the watch's proof.
class ElementSamples {
 public:
  // Draws elements from the stored part of the column-major `lines`, until there are `count`.
  void draw(const MatrixView& lines, std::size_t count);

  // Compares the next few samples with the caller's memory, so that later calls compare others.
  // Only samples that `view` stores are read. `view` lies in the block `place` of the sampled
  // matrix.
  bool match(const MatrixView& view, const Block& place);

  static constexpr std::size_t kComparedAtOnce = 32;

 private:
  struct Sample {
    Index row, col;
    std::array<std::byte, sizeof(Scalar)> bits;
  };

  std::vector<Sample> samples_;
  std::size_t next_ = 0;
};

}  // namespace offblas
