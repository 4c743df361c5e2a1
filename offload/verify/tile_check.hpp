#pragma once

#include <atomic>
#include <memory>

#include "heuristics/value_limits.hpp"
#include "offload/protocol/steps.hpp"
#include "offload/verify/verdict.hpp"

namespace offblas {

// The elements of a tile by which it is checked: a 2 x 2 patch, or one whole column of
// work in place. It moves from call to call.
Block choose_sample(const Problem& problem, const Block& tile);

// Compares a tile's sample with the host's arithmetic. The bound holds for any order of summation,
// so right results always pass; an element whose terms overflow or are not finite is passed over.
class TileCheck {
 public:
  TileCheck(const Problem& problem, const Delivery& tile)
      : problem_(problem), sample_(tile.sample), values_(tile.sample_values), alarm_(tile.alarm) {}

  const Problem& problem() const { return problem_; }

  // The costly part, which needs the inputs alone. It must end before the tile is written.
  void prepare();
  bool is_prepared() const { return is_prepared_; }

  // A solve is judged by its residual, which reads the solution so far from the caller's memory.
  bool needs_earlier_tiles() const { return problem_.operation == Operation::triangular_solve; }

  // How much of the download must have arrived.
  Index bytes_needed() const { return values_.extent().offset + values_.extent().bytes; }
  bool accepts(std::byte* download) const;

  // `inputs` are those that the device had by the time of this tile.
  Verdict judge(std::byte* download, const OperandMagnitudes& inputs,
                bool flushes_subnormals) const;

  struct Expectation {
    Index row = 0, col = 0;  // In the sample.
    Scalar value = 0;
    double tolerance = -1;  // Negative when nothing can be said.
  };

 private:
  Range earlier_rows() const;
  MatrixView earlier_coefficients(Index row) const;
  template <class Element>
  void copy_coefficients();
  // Of a column: both ends, which between them pass through every kernel, and one between.
  std::array<Index, 3> checked_rows() const;

  template <class Element>
  bool accepts_solution(const MatrixView& column) const;

  Problem problem_;
  Block sample_;
  DeviceMatrix values_;
  std::int64_t alarm_;
  std::array<Expectation, 4> expectations_{};
  std::array<MatrixView, 3>
      coefficients_{};  // In a solve: what each checked row takes from earlier tiles.
  std::unique_ptr<void, decltype(&std::free)> copied_coefficients_{nullptr, &std::free};
  std::atomic<bool> is_prepared_ = false;
};

}  // namespace offblas
