#include "routines/divide_and_conquer.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "offload/verify/rounding.hpp"
#include "routines/steqr.hpp"

namespace offblas {
namespace {

constexpr Index kLargestLeaf = 64;
constexpr Index kSlotsPerTurn = 32;

// Far below the rounding of the whole matrix, and large enough that no square leaves the range.
constexpr double kLeastTolerance = 0x1p-150;

template <class Values>
auto part_of(Values& values, Range range) {
  return std::span(values).subspan(range.begin, range.size());
}

void rotate(double& first, double& second, double cosine, double sine) {
  const double old = first;
  first = cosine * old + sine * second;
  second = cosine * second - sine * old;
}

}  // namespace

std::vector<std::vector<Range>> DivideAndConquer::blocks_by_level(Index order) {
  std::vector<std::vector<Range>> levels{{{0, order}}};
  // No block is larger than the last of its level.
  while (levels.front().back().size() > kLargestLeaf) {
    std::vector<Range> halves;
    for (const Range& block : levels.front()) {
      const Index middle = block.begin + block.size() / 2;
      halves.insert(halves.end(), {{block.begin, middle}, {middle, block.end}});
    }
    levels.insert(levels.begin(), std::move(halves));
  }
  return levels;
}

// The threads allocate nothing, since they could not report a failure.
DivideAndConquer::DivideAndConquer(const Tridiagonal& matrix)
    : blocks_(blocks_by_level(std::ssize(matrix.diagonal))),
      beside_(matrix.beside),
      leaf_vectors_(matrix.diagonal.size() * kLargestLeaf),
      z_(matrix.diagonal.size()),
      levels_(1),
      pairs_{matrix.diagonal, z_, z_},
      by_slot_(pairs_) {
  const std::size_t n = z_.size();
  beside_.resize(n);
  for (std::size_t level = 1; level < blocks_.size(); ++level) {
    levels_.push_back({std::vector<Merge>(blocks_[level].size()), std::vector<Index>(n),
                       std::vector<Index>(n), z_, z_, z_, z_, std::vector<SecularRoot>(n),
                       std::vector<Rotation>(n)});
  }
  // What joins two halves is of rank one, once it has its share of the diagonal.
  for (const Range& leaf : std::span(blocks_.front()).subspan(1)) {
    for (const Index row : {leaf.begin - 1, leaf.begin})
      pairs_.values[row] -= std::abs(beside_[leaf.begin - 1]);
  }
}

void DivideAndConquer::solve_leaf(Range leaf) {
  const Index n = leaf.size();
  std::array<double, kLargestLeaf> beside{};
  std::ranges::copy(part_of(beside_, leaf), beside.begin());
  const std::span vectors = std::span(leaf_vectors_).subspan(leaf.begin * kLargestLeaf, n * n);
  if (!steqr(part_of(pairs_.values, leaf), beside, vectors)) has_failed_ = true;
  for (Index col = 0; col < n; ++col) {
    pairs_.firsts[leaf.begin + col] = vectors[col * n];
    pairs_.lasts[leaf.begin + col] = vectors[col * n + n - 1];
  }
}

// An eigenpair of a half is one of the whole if its element of z is negligible.
void DivideAndConquer::deflate(std::size_t level, std::size_t block) {
  const Range all = blocks_[level][block];
  const Index n = all.size(), half = n / 2;
  Level& own = levels_[level];
  Merge& merge = own.merges[block];
  const std::span values = part_of(pairs_.values, all), firsts = part_of(pairs_.firsts, all),
                  lasts = part_of(pairs_.lasts, all), z = part_of(z_, all);
  const double coupling = beside_[all.begin + half - 1];
  double norm = merge.rho = 2 * std::abs(coupling);
  for (Index i = 0; i < n; ++i) {
    double& inner_end = i < half ? lasts[i] : firsts[i];
    z[i] = (i >= half && coupling < 0 ? -inner_end : inner_end) / std::numbers::sqrt2;
    inner_end = 0;
    norm = std::max(norm, std::abs(values[i]));
  }
  const double tolerance = std::max(0x1p-50 * norm, kLeastTolerance);

  const std::span ascending = part_of(own.slot_of_column, all),
                  rows = part_of(own.row_of_slot, all);
  std::iota(ascending.begin(), ascending.end(), 0);
  std::ranges::sort(ascending, {}, [&](Index i) { return std::pair(values[i], i); });
  Index first_deflated = n;
  for (const Index row : ascending) {
    if (merge.rho * std::abs(z[row]) <= tolerance) {
      rows[--first_deflated] = row;
      continue;
    }
    if (merge.kept > 0) {
      const Index before = rows[merge.kept - 1];
      const double length = std::hypot(z[before], z[row]), gap = values[row] - values[before];
      const double cosine = z[row] / length, sine = -z[before] / length;
      if (std::abs(gap * cosine * sine) <= tolerance) {
        own.rotations[all.begin + merge.rotations++] = {before, row, cosine, sine};
        rotate(firsts[before], firsts[row], cosine, sine);
        rotate(lasts[before], lasts[row], cosine, sine);
        z[row] = length;
        const double lower = values[before];
        values[before] += gap * sine * sine;
        values[row] = lower + gap * cosine * cosine;
        rows[--first_deflated] = before;
        --merge.kept;
      }
    }
    rows[merge.kept++] = row;
  }
  for (Index slot = 0; slot < n; ++slot) {
    const Index at = all.begin + slot, row = rows[slot];
    own.poles[at] = by_slot_.values[at] = values[row];
    own.z[at] = z[row];
    by_slot_.firsts[at] = firsts[row];
    by_slot_.lasts[at] = lasts[row];
  }
  // From here on both go by slots: `pairs_` of the halves, and `by_slot_` of the whole.
  std::ranges::copy(part_of(by_slot_.firsts, all), firsts.begin());
  std::ranges::copy(part_of(by_slot_.lasts, all), lasts.begin());
}

SecularEquation DivideAndConquer::equation_of(std::size_t level, std::size_t block) const {
  const Level& own = levels_[level];
  const Range kept = Range{0, own.merges[block].kept}.shifted(blocks_[level][block].begin);
  return {part_of(own.poles, kept), part_of(own.z, kept), own.merges[block].rho};
}

void DivideAndConquer::finish_vector(std::size_t level, std::size_t block, Index slot) {
  Level& own = levels_[level];
  const Index begin = blocks_[level][block].begin, at = begin + slot;
  const SecularRoot root = own.roots[at];
  // A norm that was off by many roundings would show in every product of the vector with itself.
  constexpr Index kShortSum = 64;
  long double squares = 0;
  double first = 0, last = 0;
  for_each_part({begin, begin + own.merges[block].kept}, kShortSum, [&](Range some) {
    double part = 0;
    for (Index i = some.begin; i < some.end; ++i) {
      const double element = own.exact_z[i] / root.up_to(own.poles[i]);
      part += element * element;
      first += element * pairs_.firsts[i];
      last += element * pairs_.lasts[i];
    }
    squares += part;
  });
  const double scale = own.inverse_norms[at] = static_cast<double>(1 / std::sqrt(squares));
  if (!std::isfinite(squares * scale)) has_failed_ = true;
  by_slot_.values[at] = root.value();
  by_slot_.firsts[at] = first * scale;
  by_slot_.lasts[at] = last * scale;
}

void DivideAndConquer::sort_pairs(std::size_t level, std::size_t block) {
  const Range all = blocks_[level][block];
  const std::span slots = part_of(levels_[level].slot_of_column, all);
  std::ranges::sort(slots, {},
                    [&](Index slot) { return std::pair(by_slot_.values[all.begin + slot], slot); });
  for (Index col = 0; col < all.size(); ++col) {
    for (const auto member : {&Pairs::values, &Pairs::firsts, &Pairs::lasts})
      (pairs_.*member)[all.begin + col] = (by_slot_.*member)[all.begin + slots[col]];
  }
}

void DivideAndConquer::solve(std::size_t level, const ForEach& for_each) {
  const std::vector<Range>& blocks = blocks_[level];
  if (level == 0) return for_each(std::ssize(blocks), [&](Index i) { solve_leaf(blocks[i]); });
  if (has_failed_) return;  // There may be NaN, which cannot be sorted.
  Level& own = levels_[level];
  const auto for_each_kept_slot = [&](auto visit) {
    const Index turns = ceil_div(blocks.back().size(), kSlotsPerTurn);
    for_each(turns * std::ssize(blocks), [&](Index turn) {
      const Index block = turn / turns, first = turn % turns * kSlotsPerTurn;
      for (Index slot = first; slot < std::min(first + kSlotsPerTurn, own.merges[block].kept);
           ++slot)
        visit(block, slot);
    });
  };
  for_each(std::ssize(blocks), [&](Index block) { deflate(level, block); });
  for_each_kept_slot([&](Index block, Index slot) {
    const std::optional<SecularRoot> root = equation_of(level, block).root(slot);
    if (!root) has_failed_ = true;
    own.roots[blocks[block].begin + slot] = root.value_or(SecularRoot{});
  });
  for_each_kept_slot([&](Index block, Index slot) {
    own.exact_z[blocks[block].begin + slot] =
        equation_of(level, block).exact_z(part_of(own.roots, blocks[block]), slot);
  });
  for_each_kept_slot([&](Index block, Index slot) { finish_vector(level, block, slot); });
  for_each(std::ssize(blocks), [&](Index block) { sort_pairs(level, block); });
}

void DivideAndConquer::write_column(std::size_t level, std::size_t block, Index col,
                                    const MatrixView& to) const {
  const Range all = blocks_[level][block];
  with_element_type(to.precision, [&]<class Element>(Element) {
    using Real = RealOf<Element>;
    auto* out = reinterpret_cast<Element*>(to.data);
    if (level == 0) {
      const double* vector = &leaf_vectors_[all.begin * kLargestLeaf + col * all.size()];
      for (Index row = 0; row < all.size(); ++row) out[row] = static_cast<Real>(vector[row]);
      return;
    }
    const Level& own = levels_[level];
    const Merge& merge = own.merges[block];
    const Index slot = own.slot_of_column[all.begin + col], at = all.begin + slot;
    std::fill_n(out, all.size(), Element{});
    if (slot >= merge.kept) out[own.row_of_slot[at]] = 1;
    const SecularRoot root = own.roots[at];
    const double scale = own.inverse_norms[at];
    for (Index i = all.begin; slot < merge.kept && i < all.begin + merge.kept; ++i)
      out[own.row_of_slot[i]] =
          static_cast<Real>(own.exact_z[i] / root.up_to(own.poles[i]) * scale);
    for (Index i = merge.rotations - 1; i >= 0; --i) {
      const Rotation& each = own.rotations[all.begin + i];
      double first = std::real(out[each.first]), second = std::real(out[each.second]);
      rotate(first, second, each.cosine, -each.sine);
      out[each.first] = static_cast<Real>(first);
      out[each.second] = static_cast<Real>(second);
    }
  });
}

}  // namespace offblas
