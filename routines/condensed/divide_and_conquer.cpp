#include "routines/condensed/divide_and_conquer.hpp"

#include <map>

#include "offload/verify/rounding.hpp"
#include "routines/condensed/host_signs.hpp"

namespace offblas {
namespace {

// How many roots of a secular equation one thread takes as a single task.
constexpr Index kPolesPerTask = 32;

// Multiplies the diagonal block `square` of a column-major order-by-order `matrix` from the right
// by the factor of `merge`, in place on the host.
void multiply_by_factor(std::vector<double>& matrix, Index order, Range square, const Merge& merge,
                        Vectors side) {
  const Index n = square.size();
  const auto column = [&](Index col) {
    return &matrix[(square.begin + col) * order + square.begin];
  };
  std::vector<double> product(n * n), factor(n);
  for (Index col = 0; col < n; ++col) {
    merge.write_column(side, col, /*sign=*/1, as_column(factor));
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
      sign_source_(has_vectors && driver.must_match_signs() ? driver.lapack : nullptr),
      spectrum_(matrix_),
      host_leaves_(matrix_.order()),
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

// Runs a parallel loop, unless an earlier step has failed. An exception must not escape from the
// stream's threads, so running out of memory is recorded as a failure, like a lack of convergence,
// and the host's LAPACK then computes the call.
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

void DivideAndConquer::solve_in_leaf(Leaf& leaf, const Subproblem& part) {
  // The recursion ends at single elements, except that a 1-by-1 bidiagonal part with a row of its
  // own still needs a merge: that row joins a first half with only a null vector to an empty second
  // half.
  const Index least = matrix_.is_bidiagonal() && !part.has_null ? 0 : 1;
  if (part.range.size() > least) {
    for (const Subproblem& half : part.halves(matrix_)) solve_in_leaf(leaf, half);
    if (!has_failed_) merge_in_leaf(leaf, part);
  }
  if (part.host_halvings_left == 0 && sign_source_ != nullptr) note_leaf_of_host(leaf, part);
}

// Records that `part` would be a leaf in LAPACK's divide and conquer, and negates its vectors as
// needed to make the largest component of each positive. If a vector is later deflated in every
// merge, `take_signs_of_host` can then give it LAPACK's sign by looking at that one component.
void DivideAndConquer::note_leaf_of_host(Leaf& leaf, const Subproblem& part) {
  host_leaves_[part.range.begin] = part;
  const Index order = leaf.range.size();
  for (Index col = part.range.begin; col < part.range.end - (part.has_null ? 1 : 0); ++col) {
    spectrum_.host_leaf_starts[col] = part.range.begin;
    const auto column = [&](std::vector<double>& all) {
      return all.empty() ? std::span<double>()
                         : std::span(all).subspan((col - leaf.range.begin) * order, order);
    };
    const auto [lowest, highest] = std::ranges::minmax(column(leaf.vectors.back()));
    if (highest >= -lowest) continue;
    for (std::vector<double>& side : leaf.vectors) {
      for (double& component : column(side)) component = -component;
    }
    spectrum_.first_components[col] *= -1;
    spectrum_.last_components[col] *= -1;
  }
}

// Sets `final_signs_` for the vectors in `columns` that LAPACK would have deflated in every merge,
// by solving their leaves with the host's own routine. Values as small as the rounding errors are
// skipped, because the host would not find the same vectors for them anyway.
void DivideAndConquer::take_signs_of_host(Range columns) {
  const double noise = 64 * unit_roundoff(matrix_.precision) * limits_.largest_element;
  std::map<Index, HostLeafSigns> asked;
  for (Index col = columns.begin; col < columns.end; ++col) {
    const Index leaf = spectrum_.host_leaf_starts[col];
    const double value = spectrum_.values[col];
    if (leaf == Spectrum::kMerged || std::abs(value) <= noise) continue;
    const HostLeafSigns& signs =
        asked.try_emplace(leaf, *sign_source_, matrix_, host_leaves_[leaf]).first->second;
    if (signs.is_largest_component_negative(value)) final_signs_[col] = -1;
  }
}

void DivideAndConquer::merge_in_leaf(Leaf& leaf, const Subproblem& part) {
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
    for_each(stream, count * ceil_div(most, kPolesPerTask), [&](Index turn) {
      Merge& merge = *merges[turn % count];
      const Index first = turn / count * kPolesPerTask;
      for (Index slot = first; slot < std::min(first + kPolesPerTask, merge.poles()); ++slot) {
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
      for (const Subproblem& part : tree_.levels[0][i].parts) solve_in_leaf(leaves_[i], part);
    });
  }
  if (has_failed_) return false;
  for (const MergeTree::Node& node : tree_.levels[level]) {
    if (node.is_final && sign_source_ != nullptr) take_signs_of_host(node.range());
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
