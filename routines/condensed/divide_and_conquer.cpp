#include "routines/condensed/divide_and_conquer.hpp"

#include "offload/verify/rounding.hpp"

namespace offblas {
namespace {

constexpr Index kLargestLeaf = 96;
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
    merge.write_column(side, col, col_major(Precision::f64, factor.data(), n, 1, n));
    for (Index term = 0; term < n; ++term) {
      const double *from = column(term), weight = factor[term];
      for (Index row = 0; row < n; ++row) product[col * n + row] += weight * from[row];
    }
  }
  for (Index col = 0; col < n; ++col) std::copy_n(&product[col * n], n, column(col));
}

}  // namespace

std::vector<std::vector<Subproblem>> DivideAndConquer::levels_of(const Condensed& matrix) {
  std::vector<std::vector<Subproblem>> levels{{Subproblem{{0, matrix.order()}}}};
  const auto is_large = [](const Subproblem& each) { return each.range.size() > kLargestLeaf; };
  while (std::ranges::any_of(levels.front(), is_large)) {
    std::vector<Subproblem> halves;
    for (const Subproblem& each : levels.front())
      std::ranges::copy(each.halves(matrix), std::back_inserter(halves));
    levels.insert(levels.begin(), std::move(halves));
  }
  return levels;
}

DivideAndConquer::DivideAndConquer(Condensed matrix, bool has_vectors)
    : matrix_(std::move(matrix)), levels_(levels_of(matrix_)), spectrum_(matrix_) {
  for (const std::vector<Subproblem>& level : levels_) merges_.emplace_back(level.size());
  for (const Subproblem& each : levels_.front()) {
    const Index n = has_vectors ? each.range.size() : 0;
    std::vector<double> identity(n * n);
    for (Index i = 0; i < n; ++i) identity[i * n + i] = 1;
    leaves_.push_back(
        {each.range, {matrix_.is_bidiagonal() ? identity : std::vector<double>{}, identity}});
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
  if (part.range.size() <= least) return;
  for (const Subproblem& half : part.halves(matrix_)) solve_within(leaf, half);
  Merge merge(matrix_, part, spectrum_);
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
  for_each(stream, count,
           [&](Index i) { merges[i].emplace(matrix_, levels_[level][i], spectrum_); });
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
    for_each(stream, std::ssize(leaves_),
             [&](Index i) { solve_within(leaves_[i], levels_[0][i]); });
  }
  return !has_failed_;
}

void DivideAndConquer::write_column(std::size_t level, std::size_t index, Vectors side, Index col,
                                    const MatrixView& to) const {
  if (level > 0) return merges_[level][index]->write_column(side, col, to);
  const Leaf& leaf = leaves_[index];
  const double* vector = &leaf.vectors[static_cast<std::size_t>(side)][col * leaf.range.size()];
  with_element_type(to.precision, [&]<class Element>(Element) {
    for (Index row = 0; row < leaf.range.size(); ++row)
      reinterpret_cast<Element*>(to.data)[row] = static_cast<RealOf<Element>>(vector[row]);
  });
}

}  // namespace offblas
