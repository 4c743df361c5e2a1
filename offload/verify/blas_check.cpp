#include "offload/verify/blas_check.hpp"

#include "offload/protocol/commands.hpp"
#include "offload/verify/examination.hpp"
#include "offload/verify/rounding.hpp"
#include "problem/parts.hpp"

namespace offblas {
namespace {

// The number of result rows or columns that are checked together as one group, in a dimension of
// `length`. Rounding errors add up over a block and hide small faults, which favours small groups.
// But each block costs an inner product of length k, so groups are only as small as keeps that work
// at a few percent of the data that is copied.
Index group_size(const Problem& problem, Index length) {
  const auto m = static_cast<double>(problem.m()), n = static_cast<double>(problem.n());
  const auto k = static_cast<double>(problem.k());
  const auto affordable = static_cast<Index>(5 * std::sqrt(m * n * k / (m * k + k * n + m * n)));
  const Index size = std::max<Index>(affordable, 128);
  // Single precision gets at least this many groups. A wrong element of one operand is seen only
  // through its product with a probe sum of the other operand, and any one such sum may happen to
  // be small.
  constexpr Index kMinGroups = 4;
  return is_double(problem.precision()) ? 2 * size : std::min(size, ceil_div(length, kMinGroups));
}

// The size of the groups along the long side of a thin call. Only its vectors are copied, so it can
// afford just a few inner products of length k. Double precision has the digits for one.
Index thin_group_size(const Problem& problem, Operand resident) {
  constexpr Index kSingleGroups = 8;
  const Index length = resident == Operand::left ? problem.m() : problem.n();
  return is_double(problem.precision()) ? length : ceil_div(length, kSingleGroups);
}

// How many leading rows or columns of the result are checked one at a time. Parts of a result are
// accepted one after another, and a wrong operand element may spoil all parts, yet cancel by chance
// in the sum over the first. Deep single-precision products have too few spare digits to rule that
// out. Nothing can cancel in a single line, so a few single lines are checked first.
Index single_line_groups(const Problem& problem) {
  return !is_double(problem.precision()) && problem.k() >= 256 ? 3 : 0;
}

// Cuts the indices 0 to `length` into groups of at most `size`, and returns the boundaries. No
// group crosses the edge of a block, subblock or strip of the tile plan, so each lies within one
// transfer. Each block begins with `single_lines` groups of one index.
std::vector<Index> group_bounds(Index length, Index block, Index subblock, Index strip, Index size,
                                Index single_lines) {
  std::vector<Index> bounds{0};
  for_each_part({0, length}, block, [&](Range whole) {
    Index at = 0;
    while (at < std::min(single_lines, whole.size())) bounds.push_back(whole.begin + ++at);
    while (at < whole.size()) {
      const Index end =
          std::min({whole.size(), round_up(at + 1, subblock), round_up(at + 1, strip)});
      const Index even_size = ceil_div(end - at, ceil_div(end - at, size));
      for_each_part({at, end}, even_size,
                    [&](Range group) { bounds.push_back(whole.begin + group.end); });
      at = end;
    }
  });
  return bounds;
}

// Whether each right operand is the transpose of a left operand, perhaps conjugated, as in syrk and
// syr2k. One probe vector and one set of sums can then serve both sides.
bool has_same_operands(const Problem& problem) {
  const MatrixView& a = problem.a;
  MatrixView b = problem.term(problem.terms() - 1).b.transposed();
  b.conjugated = a.conjugated;
  return !problem.is_in_place() && a.shape.is_general() && a == b;
}

// Whether downloaded values contain the special NaN, of either sign, with which the int8 emulation
// marks a product that it declined to compute.
bool was_declined(const MatrixView& lines) {
  for (Index col = 0; col < lines.cols; ++col) {
    for (Index row = 0; row < lines.rows; ++row) {
      std::uint64_t bits = 0;
      std::memcpy(&bits, lines.at(row, col), sizeof bits);
      if (bits << 1 == std::uint64_t{command::Emulate::kDeclined} << 1) return true;
    }
  }
  return false;
}

}  // namespace

BlasCheck::Side::Side(std::span<const MatrixView> operands, const std::vector<Index>& bounds,
                      Steps& steps, const SumsOfResident& sums_of_resident)
    : exclusion_done(bounds.size() - 1) {
  // The two operands of syr2k need the same probe vector, so neither's sums can be kept.
  if (KeptSums* kept = operands.size() == 1 ? sums_of_resident(operands[0]) : nullptr) {
    const KeptSums::Entry& entry = kept->of(operands[0], bounds, steps);
    probe = entry.probe;
    terms = {entry.sums};
    return;
  }
  probe = std::make_shared<Probe>(operands[0].precision, bounds);
  for (const MatrixView& operand : operands) {
    terms.push_back(std::make_shared<OperandSums>(probe, operand));
    if (sums_of_resident(operand) != nullptr) terms.back()->sum_from_memory(steps);
  }
}

void BlasCheck::Side::exclude_non_finite(Index group) {
  std::call_once(exclusion_done[group], [&] {
    for (const auto& term : terms) {
      if (term->is_finite(group)) continue;
      with_element_type(probe->precision(), [&]<class Element>(Element) {
        for_each_element<Element>(term->matrix(), {probe->group(group), term->columns_of(group)},
                                  [&](Index row, Index, Element value) {
                                    if (!is_finite(value)) probe->exclude(row);
                                  });
      });
    }
    if (!probe->has_exclusions(group)) return;
    for (const auto& term : terms) term->recompute(group);
  });
}

BlasCheck::BlasCheck(const Problem& problem, const TilePlan& plan, Steps& steps,
                     const SumsOfResident& sums_of_resident)
    : problem_(problem),
      is_thin_(plan.thin_with.has_value()),
      may_decline_(!plan.kernel.computes()),
      chain_length_(
          static_cast<double>(parts(problem.precision()) * problem.terms() * plan.block_k +
                              ceil_div(problem.k(), plan.block_k))),
      // The budget is in operand elements. Beyond it, the host would compute the result sooner than
      // it could re-examine the suspicious blocks.
      examination_budget_(std::max(0x1p24, problem.flops() / 4096)) {
  const Precision precision = problem.precision();
  const Index strip = problem.is_in_place() ? INT32_MAX : plan.strip_length;
  Index size_m = group_size(problem, problem.m()), size_n = group_size(problem, problem.n());
  if (plan.thin_with) {
    Index& size = plan.thin_with == Operand::left ? size_m : size_n;
    size = std::max(size, thin_group_size(problem, *plan.thin_with));
  }
  const bool by_columns = problem.c.lies_by_columns();
  const Index longest_line = std::max(
      by_columns ? plan.subblock_m : plan.subblock_n,
      problem.is_in_place() ? 0 : std::min(strip, by_columns ? plan.block_m : plan.block_n));
  // One group of lines is judged at a time and waits in the ring buffer meanwhile, so it must fit
  // in `window_bytes`.
  Index& lines = by_columns ? size_n : size_m;
  lines =
      std::clamp<Index>(steps.window_bytes() / (longest_line * element_bytes(precision)), 1, lines);

  const bool is_shared = has_same_operands(problem) && plan.block_m == plan.block_n &&
                         plan.subblock_m == plan.subblock_n;
  const Index single_lines = plan.thin_with ? 0 : single_line_groups(problem);
  std::array<MatrixView, 2> lefts, rights;
  for (Index t = 0; t < problem.terms(); ++t) {
    lefts.at(t) = problem.term(t).a;
    rights.at(t) = problem.term(t).b.transposed();
  }
  const auto side = [&](std::span<const MatrixView> operands, const std::vector<Index>& bounds) {
    return std::make_shared<Side>(operands.first(problem.terms()), bounds, steps, sums_of_resident);
  };
  rows_ = cols_ = side(
      lefts, group_bounds(problem.m(), plan.block_m, plan.subblock_m, strip,
                          is_shared ? lines : size_m, is_shared || !by_columns ? single_lines : 0));
  if (is_shared) return;
  cols_ = side(rights, group_bounds(problem.n(), plan.block_n, plan.subblock_n, strip, size_n,
                                    by_columns ? single_lines : 0));
}

OperandSums& BlasCheck::sums_of(Operand operand, Index term) const {
  if (operand == Operand::left) return *rows_->terms[term];
  return *cols_->terms[rows_ == cols_ ? problem_.terms() - 1 - term : term];
}

std::unique_ptr<Tap> BlasCheck::tap(Operand operand, Index term, const MatrixView& source,
                                    const Block& block) {
  OperandSums& sums = sums_of(operand, term);
  MatrixView as_summed = source;
  if (rows_ == cols_) as_summed.conjugated = sums.matrix().conjugated;
  return sums.tap(as_summed, {block, !source.lies_by_columns()});
}

std::unique_ptr<Tap> BlasCheck::tap_mirror_image(Operand operand, const MatrixView& stored,
                                                 const Block& block) {
  return sums_of(operand, /*term=*/0)
      .tap(stored.transposed(), {block, stored.lies_by_columns()}, /*is_image=*/true);
}

LineLayout BlasCheck::layout_of(const Block& tile) const {
  return {tile, !problem_.c.block(tile).lies_by_columns(), is_written_backward(problem_, tile)};
}

std::shared_ptr<Tap> BlasCheck::tap_right_sides(const Block& tile) {
  return right_sides_ = std::make_shared<BlockSums>(rows_->probe, cols_->probe, layout_of(tile));
}

void BlasCheck::expect_from_memory(Steps& steps) {
  for (const Side* side : {rows_.get(), cols_.get()}) {
    for (const auto& sums : side->terms) sums->sum_from_memory(steps);
  }
  const Index col_groups = cols_->probe->group_count();
  std::vector<InnerProduct> expected(rows_->probe->group_count() * col_groups);
  // A thread takes inner products of about this many terms at a time.
  constexpr Index kTermsAtOnce = 1 << 19;
  const Index at_once = ceil_div(kTermsAtOnce, problem_.k());
  steps.for_each(ceil_div(std::ssize(expected), at_once), [&](Index turn) {
    for (Index block = turn * at_once; block < std::min(std::ssize(expected), (turn + 1) * at_once);
         ++block)
      expected[block] = expectation(block / col_groups, block % col_groups);
  });
  expected_ = std::move(expected);
}

InnerProduct BlasCheck::expectation(Index row_group, Index col_group) const {
  if (!expected_.empty()) return expected_[row_group * cols_->probe->group_count() + col_group];
  const bool solves = problem_.operation == Operation::triangular_solve;
  InnerProduct total;
  for (Index t = 0; t < problem_.terms(); ++t) {
    const Problem term = problem_.term(t);
    OperandSums &left = sums_of(Operand::left, t), &right = sums_of(Operand::right, t);
    const Range depth = left.columns_of(row_group);
    const Scalar factor = solves ? 1 : term.alpha;
    for (Index layer = 0; layer < left.layers() * right.layers(); ++layer) {
      const auto [value, magnitude] = inner_product(
          problem_.precision(), left.sums(row_group, layer % left.layers(), depth.begin),
          right.sums(col_group, layer / left.layers(), depth.begin), depth.size(),
          right.matrix().conjugated != term.b.conjugated);
      total.value += scaled(factor, value);
      total.magnitude += size_of(factor) * magnitude;
    }
  }
  return total;
}

bool BlasCheck::charge_examination(const Block& block) {
  const Index elements = (block.rows.size() + block.cols.size()) * problem_.k() * problem_.terms();
  const auto cost = static_cast<double>(elements);
  // A block of a thin call may be most of its matrix, which the host multiplies far sooner than it
  // could examine it.
  return examination_budget_.fetch_sub(cost) > (is_thin_ ? cost : 0);
}

// Checks the download of one tile of the result. The tile arrives as lines: its columns or its
// rows, whichever are contiguous. Each group of lines is one window, which is accepted or rejected
// as a whole. "Along" names the other dimension, within a line, so a block is identified by an
// along-group and a line group.
class BlasCheck::TileCheck final : public DownloadCheck {
 public:
  TileCheck(std::shared_ptr<BlasCheck> check, const LineLayout& layout)
      : check_(std::move(check)),
        problem_(check_->problem_),
        solves_(problem_.operation == Operation::triangular_solve),
        layout_(layout),
        along_(layout.lines_are_rows ? *check_->cols_ : *check_->rows_),
        lines_(layout.lines_are_rows ? *check_->rows_ : *check_->cols_),
        along_groups_(along_.probe->groups_in(layout.along())) {
    if (solves_) {
      targets_ = check_->right_sides_;
      solution_ = check_->sums_of(Operand::right, 0)
                      .tap(problem_.c.block(layout.block).transposed(), layout.transposed());
    } else {
      targets_ = std::make_shared<BlockSums>(check_->rows_->probe, check_->cols_->probe, layout);
    }
    expectations_.resize(targets_->block_count());
  }

  const Problem* problem() const override { return &problem_; }

  void begin(const OperandMagnitudes& inputs, bool flushes_subnormals) override {
    inputs_ = inputs;
    suits_device_ = suits_device(problem_, inputs, flushes_subnormals);
  }

  Range window_from(Index line, Index /*wanted*/) const override {
    return {line, line + lines_.probe->group(group_of(line)).size()};
  }

  bool may_write_first() const override { return !problem_.reads_output(); }

  void add(const MatrixView& values, const Block& place, const Fetch& fetch) override {
    if (solves_) return solution_->add(values, place, fetch);
    const Index line_group = group_of(place.cols.begin);
    if (!inputs_.is_finite()) exclude_non_finite(line_group, place.cols.begin);
    targets_->add(values, place, fetch);
    // The threads that sum a group's lines also compute the expected values of its blocks. Each
    // thread takes a share of the blocks in proportion to its share of the lines.
    const Range group = lines_.probe->group(line_group);
    const Index before = group.size() - layout_.lines_left_in(group, place.cols.begin);
    const auto share = [&](Index lines) { return along_groups_.size() * lines / group.size(); };
    compute_expectations(
        Range{share(before), share(before + place.cols.size())}.shifted(along_groups_.begin),
        line_group);
  }

  Verdict judge(const Window& window) override {
    if (!suits_device_ || (check_->may_decline_ && was_declined(window.values)))
      return Verdict::unusual;
    const Index line_group = group_of(window.lines.begin);
    // A solve's expected values involve the earlier rows of the solution too, so those must have
    // been summed first.
    if (solves_) {
      if (!window.await_earlier_sums()) return Verdict::unusual;
      compute_expectations(along_groups_, line_group);
    }
    for (Index along_group = along_groups_.begin; along_group < along_groups_.end; ++along_group) {
      if (const Verdict verdict = judge_block(along_group, line_group, window);
          verdict != Verdict::right)
        return verdict;
    }
    return Verdict::right;
  }

 private:
  // Reorders a pair from (position within a line, line) to (row, column).
  template <class Value>
  std::pair<Value, Value> as_row_and_col(Value along, Value line) const {
    return layout_.lines_are_rows ? std::pair(line, along) : std::pair(along, line);
  }

  // The probe vector's group that contains a line of this download.
  Index group_of(Index line) const { return lines_.probe->group_of(layout_.index_of_line(line)); }

  // Leaves operand rows and columns that hold NaN or Inf out of all blocks of one group of lines.
  // `start` makes threads begin at different groups, so that they do not all wait for the same one.
  void exclude_non_finite(Index line_group, Index start) {
    lines_.exclude_non_finite(line_group);
    for (Index i = 0; i < along_groups_.size(); ++i)
      along_.exclude_non_finite(along_groups_.begin + (start + i) % along_groups_.size());
  }

  // Stores (y' * A) * (B * x) for the blocks where `along_groups` meet one group of lines.
  void compute_expectations(Range along_groups, Index line_group) {
    for (Index along_group = along_groups.begin; along_group < along_groups.end; ++along_group) {
      const auto [row_group, col_group] = as_row_and_col(along_group, line_group);
      expectations_[targets_->block_index(along_group, line_group)] =
          check_->expectation(row_group, col_group);
    }
  }

  // The largest difference between a block's probe sum and its expected value that passes without
  // re-examination: about seven standard deviations of the usual rounding error. Where the terms
  // cancel, that error is proportional to `terms`, the sum of their absolute values. Otherwise it
  // is proportional to `norm`, the Frobenius norm of the block.
  long double threshold(const Block& block, double terms, long double norm) const {
    const Precision precision = problem_.precision();
    const auto depth = static_cast<double>(problem_.k() * problem_.terms() * parts(precision));
    // The sums with the probe vectors have rounding errors too, so their lengths add to the
    // device's chain of additions.
    const double chain =
        check_->chain_length_ + static_cast<double>(64 + block.rows.size() + block.cols.size());
    const long double usual = std::max<long double>(
        3 * std::sqrt(std::min(1.0, chain / depth)) * terms, 2.5 * std::sqrt(chain) * norm);
    const long double underflow =
        4 * underflow_loss(precision) * depth * static_cast<double>(block.size()) *
        std::max(1.0, size_of(problem_.alpha)) * (1.0L + inputs_.a.largest + inputs_.b.largest);
    // Double precision has digits to spare, so its threshold is four times wider, which avoids
    // nearly all re-examinations on the host.
    return (is_double(precision) ? 4 : 1) * unit_roundoff(precision) * usual + underflow;
  }

  // Compares one block's probe sum with its expected value. If they differ by more than the
  // threshold, the host re-examines the block.
  Verdict judge_block(Index along_group, Index line_group, const Window& window) {
    const auto [row_group, col_group] = as_row_and_col(along_group, line_group);
    const Block block{check_->rows_->probe->group(row_group),
                      check_->cols_->probe->group(col_group)};
    const Index index = targets_->block_index(along_group, line_group);
    const BlockSums::Sum& target = targets_->sum_of_block(index);
    // NaN or Inf in a row of a full matrix A makes that whole row of the product non-finite (and
    // likewise for columns of B). A finite element there proves the result wrong.
    if (target.has_finite_excluded && !problem_.is_in_place()) return Verdict::wrong;
    const Scalar factor = solves_ ? problem_.alpha : 1;
    const InnerProduct& expected = expectations_[index];
    const long double allowed_error =
        threshold(block, expected.magnitude, size_of(factor) * std::sqrt(target.squares));
    const auto error_ratio =
        static_cast<double>(size_of(expected.value - scaled(factor, target.value)) / allowed_error);
    if (std::isfinite(allowed_error) && error_ratio <= check_->threshold_factor_)
      return Verdict::right;

    if (!check_->charge_examination(block)) return Verdict::doubtful;
    if (solves_ && !window.await_earlier_writes()) return Verdict::unusual;
    const auto [rows, cols] = as_row_and_col(layout_.along(), lines_.probe->group(line_group));
    MatrixView values = layout_.lines_are_rows ? window.values.transposed() : window.values;
    if (layout_.is_backward) values = values.rows_reversed();
    const Verdict verdict = examine(problem_, block, values, {rows, cols}, inputs_.is_finite());
    // A false alarm or two may be chance. More suggest rounding errors that all have one sign, as
    // with a constant matrix. Those would recur in every block, so widen the threshold.
    if (verdict == Verdict::right && std::isfinite(error_ratio) && ++check_->false_alarms_ > 2) {
      check_->threshold_factor_ =
          std::max(check_->threshold_factor_.load(),
                   std::min(2 * error_ratio, std::sqrt(check_->chain_length_)));
    }
    return verdict;
  }

  std::shared_ptr<BlasCheck> check_;
  const Problem& problem_;
  bool solves_;
  LineLayout layout_;

  // The probe vector and operand sums for the dimension within a line, and for the dimension that
  // numbers the lines.
  Side &along_, &lines_;
  Range along_groups_;

  // The expected value of each block, indexed by `BlockSums::block_index`.
  std::vector<InnerProduct> expectations_;

  // The sums that are compared with `expectations_`: y' * C * x of the downloaded product, or y' *
  // B * x of a solve's right-hand sides.
  std::shared_ptr<BlockSums> targets_;

  // For a solve only: accumulates X * x as the solution X is downloaded.
  std::unique_ptr<Tap> solution_;
  OperandMagnitudes inputs_;

  // False if the inputs are so near overflow or underflow that the host must compute the call.
  bool suits_device_ = false;
};

std::unique_ptr<DownloadCheck> BlasCheck::download_check_of(const Block& tile) {
  return std::make_unique<TileCheck>(shared_from_this(), layout_of(tile));
}

}  // namespace offblas
