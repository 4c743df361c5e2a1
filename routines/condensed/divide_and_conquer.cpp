#include "routines/condensed/divide_and_conquer.hpp"

#include <map>

#include "offload/verify/rounding.hpp"
#include "routines/condensed/host_signs.hpp"

namespace offblas {
namespace {

constexpr Index kPolesPerTurn = 32;

// Multiplies a square on the diagonal of a matrix of this order by a merge's factor.
void multiply_by_factor(std::vector<double>& matrix, Index order, Range square, const Merge& merge,
                        Vectors side) {
  const Index n = square.size();
  const auto column = [&](Index col) {
    return &matrix[(square.begin + col) * order + square.begin];
  };
  std::vector<double> product(n * n), factor(n);
  for (Index col = 0; col < n; ++col) {
    merge.write_column(side, col, 1, col_major(Precision::f64, factor.data(), n, 1, n));
    for (Index term = 0; term < n; ++term) {
      const double *from = column(term), weight = factor[term];
      for (Index row = 0; row < n; ++row) product[col * n + row] += weight * from[row];
    }
  }
  for (Index col = 0; col < n; ++col) std::copy_n(&product[col * n], n, column(col));
}

}  // namespace

DivideAndConquer::DivideAndConquer(const Condensed& matrix, double smallest_scale, bool has_vectors,
                                   const HostDriver& driver)
    : matrix_(matrix.split_where_negligible()),
      tree_(MergeTree::of(matrix_, matrix_.blocks())),
      limits_{.smallest_scale = smallest_scale, .largest_element = matrix_.magnitudes().largest},
      lends_signs_(has_vectors && driver.lends_signs() ? driver.lapack : nullptr),
      spectrum_(matrix_),
      leaves_of_host_(matrix_.order()),
      final_signs_(matrix_.order(), 1) {
  for (const std::vector<MergeTree::Node>& level : tree_.levels) merges_.emplace_back(level.size());
  for (const MergeTree::Node& each : tree_.levels.front()) {
    const Index n = has_vectors ? each.range().size() : 0;
    std::vector<double> identity(n * n);
    for (Index i = 0; i < n; ++i) identity[i * n + i] = 1;
    leaves_.push_back(
        {each.range(), {matrix_.is_bidiagonal() ? identity : std::vector<double>{}, identity}});
  }
}

// The threads cannot throw, so a lack of memory leaves the call to the host as well.
void DivideAndConquer::for_each(Stream& stream, Index turns,
                                const std::function<void(Index)>& body) {
  if (has_failed_) return;
  stream.for_each_on_host(turns, [&](Index turn) {
    try {
      body(turn);
    } catch (const std::bad_alloc&) {
      has_failed_ = true;
    }
  });
}

void DivideAndConquer::solve_within(Leaf& leaf, const Subproblem& part) {
  // A bidiagonal element by itself is the row that joins a null vector to nothing.
  const Index least = matrix_.is_bidiagonal() && !part.has_null ? 0 : 1;
  if (part.range.size() > least) {
    for (const Subproblem& half : part.halves(matrix_)) solve_within(leaf, half);
    if (!has_failed_) merge_within(leaf, part);
  }
  if (part.cuts_of_host == 0 && lends_signs_ != nullptr) note_leaf_of_host(leaf, part);
}

// Gives each vector a positive largest component, so that its sign can be compared with the host's
// later, should it turn out to be deflated in all merges.
void DivideAndConquer::note_leaf_of_host(Leaf& leaf, const Subproblem& part) {
  leaves_of_host_[part.range.begin] = part;
  const Index order = leaf.range.size();
  for (Index col = part.range.begin; col < part.range.end - (part.has_null ? 1 : 0); ++col) {
    spectrum_.leaves_of_host[col] = part.range.begin;
    const auto column = [&](std::vector<double>& all) {
      return all.empty() ? std::span<double>()
                         : std::span(all).subspan((col - leaf.range.begin) * order, order);
    };
    const auto [lowest, highest] = std::ranges::minmax(column(leaf.vectors.back()));
    if (highest >= -lowest) continue;
    for (std::vector<double>& side : leaf.vectors) {
      for (double& component : column(side)) component = -component;
    }
    spectrum_.firsts[col] *= -1;
    spectrum_.lasts[col] *= -1;
  }
}

// A value at the level of the rounding errors has no vector that the host would find again.
void DivideAndConquer::take_signs_of_host(Range columns) {
  const double noise = 64 * unit_roundoff(matrix_.precision) * limits_.largest_element;
  std::map<Index, HostLeafSigns> asked;
  for (Index col = columns.begin; col < columns.end; ++col) {
    const Index leaf = spectrum_.leaves_of_host[col];
    const double value = spectrum_.values[col];
    if (leaf == Spectrum::kMerged || std::abs(value) <= noise) continue;
    const HostLeafSigns& signs =
        asked.try_emplace(leaf, *lends_signs_, matrix_, leaves_of_host_[leaf]).first->second;
    if (signs.is_largest_component_negative(value)) final_signs_[col] = -1;
  }
}

void DivideAndConquer::merge_within(Leaf& leaf, const Subproblem& part) {
  Merge merge(matrix_, part, spectrum_, limits_);
  for (int pass = 0; pass < Merge::kPasses; ++pass) {
    for (Index slot = 0; slot < merge.poles(); ++slot) {
      if (merge.advance(pass, slot)) continue;
      has_failed_ = true;
      return;
    }
  }
  merge.finish(spectrum_);
  for (const Vectors side : {Vectors::left, Vectors::right}) {
    std::vector<double>& vectors = leaf.vectors[static_cast<std::size_t>(side)];
    if (!vectors.empty())
      multiply_by_factor(vectors, leaf.range.size(), part.range.shifted(-leaf.range.begin), merge,
                         side);
  }
}

void DivideAndConquer::solve_merges(std::size_t level, Stream& stream) {
  std::vector<std::optional<Merge>>& merges = merges_[level];
  const Index count = std::ssize(merges);
  for_each(stream, count, [&](Index i) {
    merges[i].emplace(matrix_, tree_.levels[level][i].parts.front(), spectrum_, limits_);
  });
  if (has_failed_) return;
  Index most = 0;
  for (const std::optional<Merge>& merge : merges) most = std::max(most, merge->poles());
  for (int pass = 0; pass < Merge::kPasses; ++pass) {
    for_each(stream, count * ceil_div(most, kPolesPerTurn), [&](Index turn) {
      Merge& merge = *merges[turn % count];
      const Index first = turn / count * kPolesPerTurn;
      for (Index slot = first; slot < std::min(first + kPolesPerTurn, merge.poles()); ++slot) {
        if (!merge.advance(pass, slot)) has_failed_ = true;
      }
    });
  }
  for_each(stream, count, [&](Index i) { merges[i]->finish(spectrum_); });
}

bool DivideAndConquer::solve(std::size_t level, Stream& stream) {
  if (level > 0) {
    solve_merges(level, stream);
  } else {
    for_each(stream, std::ssize(leaves_), [&](Index i) {
      for (const Subproblem& part : tree_.levels[0][i].parts) solve_within(leaves_[i], part);
    });
  }
  if (has_failed_) return false;
  for (const MergeTree::Node& node : tree_.levels[level]) {
    if (node.is_final && lends_signs_ != nullptr) take_signs_of_host(node.range());
  }
  return true;
}

void DivideAndConquer::write_column(std::size_t level, std::size_t index, Vectors side, Index col,
                                    const MatrixView& to) const {
  const MergeTree::Node& node = tree_.levels[level][index];
  const Index order = node.range().size();
  const double sign = node.is_final ? final_signs_[node.range().begin + col] : 1;
  if (level > 0) return merges_[level][index]->write_column(side, col, sign, to);
  const std::vector<double>& vectors = leaves_[index].vectors[static_cast<std::size_t>(side)];
  store_column(std::span(vectors).subspan(col * order, order), sign, to);
}

}  // namespace offblas
