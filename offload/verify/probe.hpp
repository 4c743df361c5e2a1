#pragma once

#include <vector>

#include "offload/verify/transfer_hooks.hpp"

namespace offblas {

// A random vector by which matrices are multiplied in order to check a result. Its entries
// (weights) are real, and are cut into groups of consecutive indices that are summed separately. No
// weight is near zero, so every matrix element affects the sums. Every probe is drawn afresh, so an
// error that cancels by chance once is unlikely to do so again.
class Probe {
 public:
  // Draws `bounds.back()` weights. Group g covers the indices from bounds[g] up to, but excluding,
  // bounds[g + 1].
  Probe(Precision precision, std::vector<Index> bounds);

  Precision precision() const { return precision_; }
  Index group_count() const { return std::ssize(bounds_) - 1; }
  Range group(Index index) const { return {bounds_[index], bounds_[index + 1]}; }

  // The numbers of the groups that overlap a range of indices.
  Range groups_in(Range range) const;
  Index group_of(Index index) const { return groups_in({index, index + 1}).begin; }

  // Splits a range of a transfer's lines (its contiguous columns or rows) at the boundaries of the
  // groups, and calls `visit(lines, group)` for each part.
  template <class Visitor>
  void for_each_group(const LineLayout& layout, Range lines, Visitor visit) const {
    while (!lines.is_empty()) {
      const Index index = group_of(layout.index_of_line(lines.begin));
      const Index count = std::min(lines.size(), layout.lines_left_in(group(index), lines.begin));
      visit(Range{lines.begin, lines.begin + count}, index);
      lines.begin += count;
    }
  }

  double weight(Index index) const;

  // The weights from index `first` on, in the form that the loops in vector_sums.hpp take: reals of
  // the probe's precision, each stored twice if that is complex.
  const std::byte* weights(Index first) const {
    return weights_.data() + first * element_bytes(precision_);
  }

  // Sets one weight to zero, so that the sums leave out a matrix row or column that holds NaN or
  // Inf.
  void exclude(Index index);
  bool has_exclusions(Index group) const { return has_exclusions_[group] != 0; }

 private:
  Precision precision_;
  std::vector<Index> bounds_;
  std::vector<std::byte> weights_;
  std::vector<char> has_exclusions_;
};

// Returns 64 fresh pseudo-random bits, which are not of cryptographic quality. Thread-safe.
std::uint64_t random_bits();

}  // namespace offblas
