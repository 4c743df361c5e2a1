#include "offload/verify/block_sums.hpp"

#include <mutex>

#include "offload/verify/rounding.hpp"
#include "offload/verify/vector_sums.hpp"

namespace offblas {

BlockSums::BlockSums(const std::shared_ptr<const Probe>& rows,
                     const std::shared_ptr<const Probe>& cols, const LineLayout& tile)
    : tile_(tile),
      along_probe_(tile.lines_are_rows ? cols : rows),
      line_probe_(tile.lines_are_rows ? rows : cols),
      along_groups_(along_probe_->groups_in(tile.along())),
      line_groups_(line_probe_->groups_in(tile.lines())),
      sums_(along_groups_.size() * line_groups_.size()) {}

BlockSums::Sum BlockSums::sum_run(const std::byte* run, Index group, Range along,
                                  double weight) const {
  const Precision precision = along_probe_->precision();
  const auto [sum_of_run, squares] = weighted_sum(precision, along_probe_->weights(along.begin),
                                                  run, along.size(), /*wants_squares=*/true);
  const bool is_in_range = std::isfinite(squares) && (squares >= safe_minimum(precision) ||
                                                      (squares == 0 && sum_of_run == 0.0));
  if (weight != 0 && is_in_range && !along_probe_->has_exclusions(group))
    return {weight * sum_of_run, squares};
  // The vectorised sum cannot be used if its squares overflowed or underflowed, or if some elements
  // must be left out. Redo the sum element by element, in wider arithmetic.
  return with_element_type(precision, [&]<class Element>(Element) {
    Sum sum;
    for (Index i = 0; i < along.size(); ++i) {
      const Scalar value = reinterpret_cast<const Element*>(run)[i];
      const double joint_weight = weight * along_probe_->weight(along.begin + i);
      if (joint_weight == 0) {
        sum.has_finite_excluded |= is_finite(value);
      } else {
        sum.value += joint_weight * value;
        const long double real = value.real(), imaginary = value.imag();
        sum.squares += real * real + imaginary * imaginary;
      }
    }
    return sum;
  });
}

void BlockSums::add(const MatrixView& values, const Block& place, const Fetch& fetch) {
  // All copy threads share `sums_`. Each thread accumulates up to this many blocks locally, and
  // then merges them under one acquisition of the lock.
  constexpr Index kGroupsAtOnce = 64;
  const Range piece = place.rows.shifted(tile_.along().begin);
  line_probe_->for_each_group(tile_, place.cols, [&](Range lines, Index line_group) {
    for_each_part(along_probe_->groups_in(piece), kGroupsAtOnce, [&](Range groups) {
      std::array<Sum, kGroupsAtOnce> local_sums{};
      for (Index line = lines.begin; line < lines.end; ++line) {
        fetch(line);
        const double weight = line_probe_->weight(tile_.index_of_line(line));
        for (Index i = 0; i < groups.size(); ++i) {
          const Range along = along_probe_->group(groups.begin + i).within(piece);
          local_sums[i].merge(sum_run(values.at(along.begin - piece.begin, line - place.cols.begin),
                                      groups.begin + i, along, weight));
        }
      }
      const std::lock_guard lock(lock_);
      for (Index i = 0; i < groups.size(); ++i)
        sums_[block_index(groups.begin + i, line_group)].merge(local_sums[i]);
    });
  });
}

}  // namespace offblas
