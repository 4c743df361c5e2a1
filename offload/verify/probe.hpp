#pragma once

#include <vector>

#include "offload/verify/transfer_hooks.hpp"

namespace offblas {

// A random vector, cut into groups. No weight is small, so no element of a matrix hides from it.
// Each is drawn afresh, so no error can suit it twice.
class Probe {
 public:
  // Group g is [bounds[g], bounds[g + 1]).
  Probe(Precision precision, std::vector<Index> bounds);

  Precision precision() const { return precision_; }
  Index group_count() const { return std::ssize(bounds_) - 1; }
  Range group(Index index) const { return {bounds_[index], bounds_[index + 1]}; }

  // The groups that reach into a range of weights.
  Range groups_in(Range range) const;
  Index group_of(Index index) const { return groups_in({index, index + 1}).begin; }

  // Cuts some of a transfer's lines where their groups end, and visits each part with its group.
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

  // From `first` on, as vector_sums.hpp takes them.
  const std::byte* weights(Index first) const {
    return weights_.data() + first * element_bytes(precision_);
  }

  // A line that holds NaN or Inf gets the weight zero, and sums pass over it.
  void exclude(Index index);
  bool has_exclusions(Index group) const { return has_exclusions_[group] != 0; }

 private:
  Precision precision_;
  std::vector<Index> bounds_;
  std::vector<std::byte> weights_;
  std::vector<char> has_exclusions_;
};

std::uint64_t random_bits();

}  // namespace offblas
