#include "offload/client/factorisation.hpp"

#include "kernels/panel_notes.hpp"
#include "offload/client/device_fault.hpp"
#include "offload/client/pivot_check.hpp"

namespace offblas {
namespace {

DeviceView columns_at(const DeviceView& matrix, const Lines& lines) {
  DeviceView view = matrix.block({{0, matrix.rows}, {lines.first, lines.first + lines.count}});
  view.col_stride *= lines.step;
  return view;
}

[[noreturn]] void reject() {
  throw DeviceFault("a result failed its check", FaultKind::wrong_result);
}

}  // namespace

void Factorisation::run() {
  workspace_.reserve(plan_.pool_bytes);
  const DeviceFactors factors = schedule_factorisation(problem_, plan_, workspace_);
  const FactorSample sample = sample_of(factors);
  const OperandMagnitudes inputs = pipeline_.inputs(problem_);
  if (!inputs.is_finite() ||
      !suits_device(problem_, inputs, pipeline_.flushes_subnormals(problem_.precision())))
    return;
  const MatrixView original = as_on_device(problem_);
  const Verdict verdict = judge_factors(problem_.operation, original, sample);
  if (verdict == Verdict::wrong) reject();
  if (verdict == Verdict::unusual ||
      has_doubtful_pivot(problem_.operation, original, inputs.a.largest, sample))
    return;

  write_notes(sample.notes);
  const bool is_turned = original != problem_.c;
  const DeviceView matrix = is_turned ? factors.matrix.transposed() : factors.matrix;
  elements_before_writing_ = pipeline_.elements_delivered();
  for_each_part({0, problem_.n()}, plan_.panel_m, [&](Range cols) {
    fetch(matrix.block(part_at(cols)), problem_.c.block(part_at(cols)));
  });
}

Index Factorisation::columns_written() const {
  if (!elements_before_writing_) return 0;
  Index elements = pipeline_.elements_delivered() - *elements_before_writing_, columns = 0;
  for_each_part({0, problem_.n()}, plan_.panel_m, [&](Range cols) {
    const Index in_part = std::min(elements, part_at(cols).size());
    columns += in_part / part_at(cols).rows.size();
    elements -= in_part;
  });
  return columns;
}

void Factorisation::fetch(const DeviceView& from, const MatrixView& to) {
  const Region region = workspace_.allocate(Pool::staging, to.bytes());
  pipeline_.run(command::Copy{from, dense_by_columns(region, to.precision, to.rows, to.cols)});
  pipeline_.fetch(region, to);
}

MatrixView Factorisation::scratch(Index rows, Index cols) {
  const Precision precision = problem_.precision();
  return col_major(precision, scratch_.emplace_back(rows * cols * element_bytes(precision)).data(),
                   rows, cols, rows);
}

MatrixView Factorisation::fetched(const DeviceView& from) {
  const MatrixView to = scratch(from.rows, from.cols);
  fetch(from, to);
  return to;
}

FactorSample Factorisation::sample_of(const DeviceFactors& factors) {
  const Operation operation = problem_.operation;
  const Index length = problem_.diagonal_length(), count = sampled_lines(problem_);
  const auto take_rows = [&](FactorSample& sample, Index rows) {
    sample.row_lines = choose_lines(rows, count);
    sample.rows = fetched(columns_at(factors.matrix.block({{0, rows}, {0, length}}).transposed(),
                                     sample.row_lines))
                      .transposed();
  };
  FactorSample sample{fetched(factors.matrix.diagonal()), {}};
  if (operation == Operation::cholesky) {
    pipeline_.finish();
    take_rows(sample, std::min(definite_columns(sample.diagonal) + 1, length));
  } else {
    // Pivots are integers, so they come as they are, through no kernel.
    sample.notes = scratch(factors.notes.rows, length);
    Region notes = factors.notes.extent();
    notes.bytes = round_up(notes.bytes, kAlignment);
    pipeline_.fetch(notes, sample.notes);
    sample.col_lines = choose_lines(problem_.n(), count);
    const Index rows = operation == Operation::lu ? length : problem_.m();
    sample.cols =
        fetched(columns_at(factors.matrix.block({{0, rows}, {0, problem_.n()}}), sample.col_lines));
    if (operation == Operation::lu) take_rows(sample, problem_.m());
    if (operation == Operation::lu && problem_.n() > length) {
      const DeviceView last = factors.matrix.block({{length - 1, length}, {length, problem_.n()}});
      sample.last_row = scratch(1, last.cols);
      for_each_part({0, last.cols}, length * count, [&](Range part) {
        fetch(last.block({{0, 1}, part}), sample.last_row.block({{0, 1}, part}));
      });
    }
  }
  pipeline_.finish();
  if (operation == Operation::lu && !has_valid_pivots(sample.notes, problem_.m())) reject();
  return sample;
}

void Factorisation::write_notes(const MatrixView& notes) const {
  const Factors& factors = *problem_.factors;
  for (Index col = 0; col < notes.cols; ++col) {
    if (problem_.operation == Operation::lu) {
      factors.pivots.set(col, pivot_in(notes, col));
    } else {
      std::memcpy(factors.tau.at(col, 0), notes.at(kTauNote, col), element_bytes(notes.precision));
    }
  }
}

}  // namespace offblas
