#include "offload/verify/examination.hpp"

#include "offload/verify/probe.hpp"
#include "offload/verify/rounding.hpp"

namespace offblas {
namespace {

// Recomputes part of a suspicious block of a BLAS result on the host. For a product, alpha * A * B
// should equal the device's values. For a triangular solve, A times the device's values should
// equal alpha times the right-hand sides.
template <class Element>
class Examination {
 public:
  Examination(const Problem& problem, const Block& block, const MatrixView& values,
              const Block& window)
      : problem_(problem),
        solves_(problem.operation == Operation::triangular_solve),
        rows_(block.rows),
        cols_(block.cols),
        values_(values),
        window_(window),
        is_excluded_row_(rows_.size()),
        is_excluded_col_(cols_.size()) {}

  Verdict verdict(bool has_finite_inputs) {
    if (!has_finite_inputs) exclude_lines();
    if (rows_.is_empty()) return Verdict::right;
    for (Index col = cols_.begin; solves_ && col < cols_.end; ++col) {
      const Verdict verdict = judge_first_non_finite(col);
      if (verdict == Verdict::wrong || (verdict != Verdict::right && has_finite_inputs))
        return verdict;
    }
    const std::optional<Index> row = worst_row();
    Verdict worst = Verdict::right;
    for (Index col = cols_.begin; row && col < cols_.end; ++col) {
      if (is_excluded_col_[col - cols_.begin] == 0)
        worst = std::max(worst, judge_element(*row, col));
    }
    return worst;
  }

 private:
  using Number = Wide<Element>;
  using Real = WideReal<Element>;

  // An inner product, accumulated both in extended precision (`exact`) and in the working precision
  // (`rounded`), with the quantities that bound its rounding error.
  struct Sum {
    Number exact = 0;
    Element rounded = 0;

    // The largest difference so far between `rounded` and `exact`.
    Real rounding_error = 0;

    // The largest absolute value of any partial sum, and the sum of the terms' absolute values.
    Real peak = 0, magnitude = 0;

    // The sum of the absolute values of both factors of every term. A device may flush a subnormal
    // factor to zero, and the error is then proportional to the other factor.
    Real factor_sizes = 0;
    Index terms = 0;

    void add(Number a, Number b) {
      const Number term = scaled(a, b);
      exact += term;
      rounded += static_cast<Element>(term);
      if (is_finite(rounded))
        rounding_error = std::max(rounding_error, size_of(Number(rounded) - exact));
      peak = std::max(peak, size_of(exact));
      magnitude += size_of(term);
      factor_sizes += size_of(a) + size_of(b);
      terms += std::is_floating_point_v<Element> ? 1 : 2;
    }
  };

  // The range of the inner dimension k in which these rows of A can be nonzero.
  Range depth_of(Range rows) const {
    const Range all{0, problem_.k()};
    return problem_.is_in_place() ? problem_.a.shape.trimmed({rows, all}).cols : all;
  }

  // The device's result, at a row and column of the whole result matrix.
  Number value(Index row, Index col) const {
    return get<Element>(values_, row - window_.rows.begin, col - window_.cols.begin);
  }
  Number factor_of(const Problem& term) const {
    return solves_ ? 1 : Number(narrow_to<Element>(term.alpha));
  }

  // What the recomputed inner product should equal: the device's result for a product, or alpha
  // times the right-hand side for a solve.
  Number target(Index row, Index col) const {
    if (!solves_) return value(row, col);
    return scaled<Number>(narrow_to<Element>(problem_.alpha), get<Element>(problem_.c, row, col));
  }

  // An element of the matrix that A multiplies. In a solve that matrix is the solution, whose rows
  // inside the window come from the device's values, and whose earlier rows are in the caller's
  // memory already.
  Number right_factor(const Problem& term, Index at, Index col) const {
    const bool is_in_window = solves_ && at >= window_.rows.begin && at < window_.rows.end;
    return is_in_window ? value(at, col) : Number(load<Element>(term.b, at, col));
  }

  template <class Visitor>
  void for_each_right_factor(const Problem& term, Visitor visit) const {
    for_each_element<Element>(
        term.b, {depth_of(rows_), cols_}, [&](Index at, Index col, Element stored) {
          visit(at, col, solves_ ? right_factor(term, at, col) : Number(stored));
        });
  }

  // Marks the rows and columns of the block that NaN or Inf in the inputs has reached. They cannot
  // be judged.
  void exclude_lines() {
    for (Index t = 0; t < problem_.terms(); ++t) {
      const Problem term = problem_.term(t);
      for_each_element<Element>(term.a, {rows_, depth_of(rows_)}, [&](Index row, Index, Element a) {
        is_excluded_row_[row - rows_.begin] |= is_finite(a) ? 0 : 1;
      });
      if (solves_) keep_rows_before_excluded();
      if (rows_.is_empty()) return;
      for_each_right_factor(term, [&](Index, Index col, Number b) {
        is_excluded_col_[col - cols_.begin] |= is_finite(b) ? 0 : 1;
      });
    }
  }

  // In a triangular solve, every row that is solved after one with NaN or Inf depends on it.
  // Shrinks `rows_` to the rows that are solved before the first such row.
  void keep_rows_before_excluded() {
    if (problem_.runs_backward()) std::ranges::reverse(is_excluded_row_);
    const Index kept = std::ranges::find(is_excluded_row_, 1) - is_excluded_row_.begin();
    rows_ = problem_.runs_backward() ? Range{rows_.end - kept, rows_.end}
                                     : Range{rows_.begin, rows_.begin + kept};
    is_excluded_row_.assign(kept, 0);
  }

  // Recomputes one element's inner product over `depth`, and subtracts the value that it should
  // have.
  Sum residual(Index row, Index col, Range depth) const {
    Sum sum;
    if (solves_) sum.add(-1, target(row, col));
    for (Index t = 0; t < problem_.terms(); ++t) {
      const Problem term = problem_.term(t);
      const Number factor = factor_of(term);
      for (Index at = depth.begin; at < depth.end; ++at)
        sum.add(scaled<Number>(factor, load<Element>(term.a, row, at)),
                right_factor(term, at, col));
    }
    if (!solves_) sum.exact -= target(row, col);
    return sum;
  }

  // Judges the first NaN or Inf, in the order of substitution, in one column of a solve's result.
  // The value is wrong unless the data explains it, by an extreme diagonal element or a sum near
  // overflow.
  Verdict judge_first_non_finite(Index col) const {
    for (Index i = 0; i < rows_.size(); ++i) {
      const bool is_backward = problem_.runs_backward();
      const Index row = is_backward ? rows_.end - 1 - i : rows_.begin + i;
      if (is_finite(value(row, col))) continue;
      const Real pivot = size_of(Number(load<Element>(problem_.a, row, row)));
      const Real others =
          residual(row, col, is_backward ? Range{row + 1, problem_.k()} : Range{0, row}).magnitude;
      const Real near_overflow = Real{Limits<Element>::max()} / 16;
      const bool should_be_finite = pivot > 4 * Real{Limits<Element>::min()} &&
                                    pivot < near_overflow &&
                                    others < near_overflow * std::min<Real>(pivot, 1);
      return should_be_finite ? Verdict::wrong : Verdict::unusual;
    }
    return Verdict::right;
  }

  // Finds the block's row with the largest error, by multiplying the residual with a fresh random
  // vector in extended precision. Returns nothing if all rows are excluded.
  std::optional<Index> worst_row() const {
    const Probe probe(Precision::f64, {0, cols_.size()});
    const auto weighted = [&](Index col, Number number) {
      const Index at = col - cols_.begin;
      return is_excluded_col_[at] != 0 ? 0 : static_cast<Real>(probe.weight(at)) * number;
    };
    std::vector<Number> residuals(rows_.size());
    for (Index t = 0; t < problem_.terms(); ++t) {
      const Problem term = problem_.term(t);
      std::vector<Number> sums(problem_.k());
      for_each_right_factor(term,
                            [&](Index at, Index col, Number b) { sums[at] += weighted(col, b); });
      for (Number& sum : sums) sum = scaled(factor_of(term), sum);
      for_each_element<Element>(term.a, {rows_, depth_of(rows_)},
                                [&](Index row, Index at, Element a) {
                                  residuals[row - rows_.begin] += scaled<Number>(a, sums[at]);
                                });
    }
    std::optional<Index> worst;
    Real largest = -1;
    for (Index row = rows_.begin; row < rows_.end; ++row) {
      if (is_excluded_row_[row - rows_.begin] != 0) continue;
      Number difference = residuals[row - rows_.begin];
      for (Index col = cols_.begin; col < cols_.end; ++col)
        difference -= weighted(col, target(row, col));
      if (!is_finite(difference)) return row;
      if (size_of(difference) <= largest) continue;
      largest = size_of(difference);
      worst = row;
    }
    return worst;
  }

  // Judges one element of the result: `right` if its error is like that of the host's own rounding,
  // `doubtful` if worst-case rounding could explain it, and otherwise `wrong`. Kernels add up runs
  // of consecutive terms, so none of their partial sums exceeds twice the largest partial sum seen
  // here.
  Verdict judge_element(Index row, Index col) const {
    const Sum sum = residual(row, col, depth_of({row, row + 1}));
    if (!std::isfinite(sum.magnitude)) return Verdict::unusual;
    const Real unit = unit_roundoff(problem_.precision()), error = size_of(sum.exact);
    const auto terms = static_cast<Real>(sum.terms + 16);
    const Real underflow = 4 * Real{Limits<Element>::min()} * (sum.factor_sizes + terms) *
                           std::max<Real>(1, size_of(problem_.alpha));
    if (error <= 4 * sum.rounding_error + 2 * unit * std::sqrt(terms) * sum.peak + underflow)
      return Verdict::right;
    if (solves_ && sum.magnitude > Limits<Element>::max() / 4) return Verdict::unusual;
    const Real worst_case = unit * (8 * terms * sum.peak + 64 * sum.magnitude) + underflow;
    return error <= worst_case ? Verdict::doubtful : Verdict::wrong;
  }

  const Problem& problem_;
  bool solves_;
  Range rows_, cols_;
  const MatrixView& values_;
  const Block& window_;
  std::vector<int> is_excluded_row_, is_excluded_col_;
};

}  // namespace

Verdict examine(const Problem& problem, const Block& block, const MatrixView& values,
                const Block& window, bool has_finite_inputs) try {
  return with_element_type(problem.precision(), [&]<class Element>(Element) {
    return Examination<Element>(problem, block, values, window).verdict(has_finite_inputs);
  });
} catch (const std::bad_alloc&) {
  return Verdict::doubtful;
}

}  // namespace offblas
