#include "offload/verify/tile_check.hpp"

#include <utility>

#include "offload/verify/bounded_sum.hpp"
#include "problem/parts.hpp"

namespace offblas {
namespace {

constexpr Index kPrefetchedSteps = 32;
constexpr Index kStepsOfOneShape = 1024;    // Most such parts of a row keep clear of the diagonal.
constexpr Index kLongestCopiedRow = 32768;  // Some dozens of checks wait at a time.

Index scrambled(Index seed, Index count) {
  const std::uint64_t bits = static_cast<std::uint64_t>(seed + 1) * 0x9e3779b97f4a7c15;
  return static_cast<Index>((bits >> 24) % static_cast<std::uint64_t>(count));
}

// To the second level: at a stride of whole pages, the lines would push each other out of the
// first.
void prefetch(const void* address) { __builtin_prefetch(address, 0, 2); }

// The first and the last row of a general matrix, read without asking for its shape at each step.
template <class Element>
class OuterRows {
 public:
  explicit OuterRows(const MatrixView& view)
      : first_(reinterpret_cast<const Element*>(view.data)),
        last_(reinterpret_cast<const Element*>(view.at(view.rows - 1, 0))),
        stride_(view.col_stride),
        last_col_(view.cols - 1),
        conjugated_(view.conjugated) {}

  std::array<Element, 2> operator()(Index col) const {
    prefetch(first_ + std::min(col + kPrefetchedSteps, last_col_) * stride_);
    return {conjugate_if(conjugated_, first_[col * stride_]),
            conjugate_if(conjugated_, last_[col * stride_])};
  }

 private:
  const Element *first_, *last_;
  Index stride_, last_col_;
  bool conjugated_;
};

template <class Element>
using PatchSums = std::array<std::array<Sum<Element>, 2>, 2>;

// The rows of `a` by those of `b`. Each step may lie in a page of its own, and only a short loop
// keeps many such misses in flight.
template <class Element>
PatchSums<Element> add_products(PatchSums<Element> sums, const MatrixView& a, const MatrixView& b) {
  const auto add = [&](const auto& column_of_a, const auto& column_of_b) {
    for (Index k = 0; k < a.cols; ++k) {
      const std::array left = column_of_a(k), right = column_of_b(k);
      for (int i = 0; i < 4; ++i) sums[i % 2][i / 2].add(left[i % 2], right[i / 2]);
    }
  };
  const auto of_any_shape = [](const MatrixView& view) {
    return [&view](Index k) {
      return std::array{load<Element>(view, 0, k), load<Element>(view, view.rows - 1, k)};
    };
  };
  if (a.shape.is_general() && b.shape.is_general()) {
    add(OuterRows<Element>(a), OuterRows<Element>(b));
  } else {
    add(of_any_shape(a), of_any_shape(b));
  }
  return sums;
}

// Up to two rows by two columns of a product, in one pass.
template <class Element>
void expect_patch(const Problem& problem, const Block& patch, const Block& sample,
                  TileCheck::Expectation* out) {
  PatchSums<Element> totals{};
  const Range depth = problem.is_in_place()
                          ? problem.a.shape.trimmed({patch.rows, {0, problem.k()}}).cols
                          : Range{0, problem.k()};
  const std::array rows{patch.rows.begin, patch.rows.end - 1};
  const std::array cols{patch.cols.begin, patch.cols.end - 1};
  std::array<std::array<Scalar, 2>, 2> values{};
  for (Index t = 0; t < problem.terms(); ++t) {
    const Problem term = problem.term(t);
    for_each_part(depth, kStepsOfOneShape, [&](Range steps) {
      totals = add_products<Element>(totals, term.a.block({patch.rows, steps}).simplified(),
                                     term.b.block({steps, patch.cols}).simplified().transposed());
    });
    for (int i = 0; i < 4; ++i) {
      values[i % 2][i / 2] +=
          scaled(term.alpha, Scalar(std::exchange(totals[i % 2][i / 2].value, 0)));
    }
  }
  for (Index j = 0; j < patch.cols.size(); ++j) {
    for (Index i = 0; i < patch.rows.size(); ++i) {
      *out++ = {rows[i] - sample.rows.begin, cols[j] - sample.cols.begin, values[i][j],
                totals[i][j].tolerance(size_of(problem.alpha))};
    }
  }
}

// What some rows of a solve take from the tiles before theirs. The download waits for this.
template <class Element, std::size_t kRows>
std::array<Sum<Element>, kRows> earlier_terms(const std::array<MatrixView, kRows>& rows,
                                              const MatrixView& solved) {
  std::array<Sum<Element>, kRows> sums{};
  for (Index k = 0; k < solved.rows; ++k) {
    prefetch(solved.at(std::min(k + kPrefetchedSteps, solved.rows - 1), 0));
    const auto known = load<Element>(solved, k, 0);
    for (std::size_t i = 0; i < kRows; ++i) sums[i].add(load<Element>(rows[i], 0, k), known);
  }
  return sums;
}

}  // namespace

Block choose_sample(const Problem& problem, const Block& tile) {
  static std::atomic<Index> samples_taken = 0;
  const Index serial = samples_taken++;
  const auto choose = [&](Range range, Index wanted, Index seed) {
    const Index size = std::min(wanted, range.size());
    const Index places = range.size() - size + 1;
    // Edges are where kernels go wrong, so every fourth sample lies in the far corner.
    const Index begin = range.begin + (serial % 4 == 0 ? places - 1 : scrambled(seed, places));
    return Range{begin, begin + size};
  };
  if (problem.is_in_place()) return {tile.rows, choose(tile.cols, 1, serial)};
  return {choose(tile.rows, 2, 2 * serial), choose(tile.cols, 2, 2 * serial + 1)};
}

Range TileCheck::earlier_rows() const {
  return rows_needed_by(sample_.rows, {0, problem_.m()}, problem_.a.shape);
}

MatrixView TileCheck::earlier_coefficients(Index row) const {
  return problem_.a.block({{row, row + 1}, earlier_rows()}).as_general();
}

// A row misses the cache at every step, so it is copied while nothing waits for it.
template <class Element>
void TileCheck::copy_coefficients() {
  const Index length = earlier_rows().size();
  const std::array rows = checked_rows();
  for (std::size_t i = 0; i < rows.size(); ++i) coefficients_[i] = earlier_coefficients(rows[i]);
  if (length == 0 || length > kLongestCopiedRow) return;
  copied_coefficients_.reset(std::malloc(rows.size() * length * sizeof(Element)));
  auto* copy = static_cast<Element*>(copied_coefficients_.get());
  if (copy == nullptr) return;
  for (MatrixView& row : coefficients_) {
    for (Index k = 0; k < length; ++k) copy[k] = load<Element>(row, 0, k);
    row = col_major(problem_.precision(), copy, 1, length, 1);
    copy += length;
  }
}

std::array<Index, 3> TileCheck::checked_rows() const {
  const Range& rows = sample_.rows;
  return {rows.begin, rows.end - 1,
          rows.begin + scrambled(rows.begin + sample_.cols.begin, rows.size())};
}

void TileCheck::prepare() {
  with_element_type(problem_.precision(), [&]<class Element>(Element) {
    if (problem_.operation == Operation::triangular_multiply) {
      Expectation* next = expectations_.data();
      for (const Index row : checked_rows()) {
        expect_patch<Element>(problem_, {{row, row + 1}, sample_.cols}, sample_, next++);
      }
    } else if (needs_earlier_tiles()) {
      copy_coefficients<Element>();
    } else {
      expect_patch<Element>(problem_, sample_, sample_, expectations_.data());
    }
  });
  is_prepared_ = true;
}

template <class Element>
bool TileCheck::accepts_solution(const MatrixView& column) const {
  const Range& rows = sample_.rows;
  const Index col = sample_.cols.begin;
  const MatrixView solved = problem_.c.block({earlier_rows(), sample_.cols});
  const auto solution = [&](Index row) { return load<Element>(column, row - rows.begin, 0); };
  const auto all_but_diagonal = [&](Index row, Sum<Element> sum) {
    sum.add(narrow_to<Element>(-problem_.alpha), load<Element>(problem_.c, row, col));
    const Range others = rows_needed_by({row, row + 1}, rows, problem_.a.shape);
    for (Index k = others.begin; k < others.end; ++k)
      sum.add(load<Element>(problem_.a, row, k), solution(k));
    return sum;
  };
  // The first value that is not finite must have a reason in the data.
  for (Index i = 0; i < rows.size(); ++i) {
    const Index row = problem_.runs_backward() ? rows.end - 1 - i : rows.begin + i;
    if (std::isfinite(size_of(solution(row)))) continue;
    const double pivot = size_of(load<Element>(problem_.a, row, row));
    const bool is_ordinary =
        pivot > 4 * Limits<Element>::min() && pivot < Limits<Element>::max() / 4;
    const Sum<Element> earlier =
        earlier_terms<Element>(std::array{earlier_coefficients(row)}, solved)[0];
    if (is_ordinary && all_but_diagonal(row, earlier).is_tame(4 / pivot)) return false;
    break;
  }
  const std::array checked = checked_rows();
  const std::array earlier = earlier_terms<Element>(coefficients_, solved);
  for (std::size_t i = 0; i < checked.size(); ++i) {
    Sum<Element> residual = all_but_diagonal(checked[i], earlier[i]);
    const auto pivot = load<Element>(problem_.a, checked[i], checked[i]);
    residual.add(pivot, solution(checked[i]));
    const bool is_huge = size_of(pivot) > Limits<Element>::max() / 4;
    if (!is_huge && !is_within(residual.value, residual.tolerance(1))) return false;
  }
  return true;
}

bool TileCheck::accepts(std::byte* download) const {
  const MatrixView sample{download + values_.offset * element_bytes(values_.precision),
                          values_.rows,
                          values_.cols,
                          values_.row_stride,
                          values_.col_stride,
                          values_.precision};
  return with_element_type(problem_.precision(), [&]<class Element>(Element) {
    if (needs_earlier_tiles()) return accepts_solution<Element>(sample);
    return std::all_of(
        expectations_.begin(), expectations_.end(), [&](const Expectation& expected) {
          return is_within(
              Scalar(load<Element>(sample, expected.row, expected.col)) - expected.value,
              expected.tolerance);
        });
  });
}

Verdict TileCheck::judge(std::byte* download, const OperandMagnitudes& inputs,
                         bool flushes_subnormals) const {
  if (!suits_device(problem_, inputs, flushes_subnormals)) return Verdict::unusual;
  if (!accepts(download)) return Verdict::wrong;
  const bool has_overflowed =
      alarm_ != 0 && inputs.is_finite() &&
      std::memcmp(download + sample_bytes(problem_, sample_.rows.size()) - kAlarmBytes, &alarm_,
                  sizeof alarm_) == 0;
  return has_overflowed ? Verdict::unusual : Verdict::right;
}

}  // namespace offblas
