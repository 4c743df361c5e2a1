#include "offload/verify/block_sums.hpp"

#include <mutex>

#include "offload/verify/rounding.hpp"
#include "offload/verify/vector_sums.hpp"

namespace offblas {

BlockSums::BlockSums(std::shared_ptr<const Probe> rows, std::shared_ptr<const Probe> cols,
                     const LineLayout& tile)
    : tile_(tile), along_(std::move(rows)), lines_(std::move(cols)) {
  if (tile.lines_are_rows) std::swap(along_, lines_);
  const Block block = tile.lines_are_rows ? tile.block.transposed() : tile.block;
  along_groups_ = along_->groups_in(block.rows);
  line_groups_ = lines_->groups_in(block.cols);
  sums_.resize(along_groups_.size() * line_groups_.size());
}

BlockSums::Sum BlockSums::sum_run(const std::byte* run, Index group, Range along,
                                  double weight) const {
  const Precision precision = along_->precision();
  const auto [quick, squares] =
      weighted_sum(precision, along_->weights(along.begin), run, along.size(), true);
  const bool is_in_range = std::isfinite(squares) &&
                           (squares >= safe_minimum(precision) || (squares == 0 && quick == 0.0));
  if (weight != 0 && is_in_range && !along_->has_exclusions(group))
    return {weight * quick, squares};
  return with_element_type(precision, [&]<class Element>(Element) {
    Sum sum;
    for (Index i = 0; i < along.size(); ++i) {
      const Scalar value = reinterpret_cast<const Element*>(run)[i];
      const double both = weight * along_->weight(along.begin + i);
      if (both == 0) {
        sum.has_finite_excluded |= is_finite(value);
      } else {
        sum.value += both * value;
        const long double real = value.real(), imaginary = value.imag();
        sum.squares += real * real + imaginary * imaginary;
      }
    }
    return sum;
  });
}

void BlockSums::add(const MatrixView& values, const Block& place, const Fetch& fetch) {
  // Threads share the sums, so each brings several at a time.
  constexpr Index kGroupsAtOnce = 64;
  const Range piece = place.rows.shifted(tile_.first_along());
  lines_->for_each_group(tile_, place.cols, [&](Range lines, Index line_group) {
    for_each_part(along_->groups_in(piece), kGroupsAtOnce, [&](Range groups) {
      std::array<Sum, kGroupsAtOnce> own{};
      for (Index line = lines.begin; line < lines.end; ++line) {
        fetch(line);
        const double weight = lines_->weight(tile_.index_of_line(line));
        for (Index i = 0; i < groups.size(); ++i) {
          const Range along = along_->group(groups.begin + i).within(piece);
          own[i].merge(sum_run(values.at(along.begin - piece.begin, line - place.cols.begin),
                               groups.begin + i, along, weight));
        }
      }
      const std::lock_guard lock(lock_);
      for (Index i = 0; i < groups.size(); ++i)
        sums_[place_of(groups.begin + i, line_group)].merge(own[i]);
    });
  });
}

}  // namespace offblas
