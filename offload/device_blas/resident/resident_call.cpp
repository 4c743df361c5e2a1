#include "offload/device_blas/resident/resident_call.hpp"

#include <numeric>

#include "offload/verify/future.hpp"
#include "offload/verify/rounding.hpp"

namespace offblas {
namespace {

// Thrown out of a schedule before it has emitted any download.
struct Abandoned {
  Reason reason;
};

OperandViews views_of(const ResidentOperands& operands) {
  OperandViews views;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].copy) views[i] = operands[i].view;
  }
  return views;
}

// Two operands may be blocks of one copy, which then counts once.
Index bytes_of_copies(const ResidentOperands& operands) {
  const auto bytes = [](const ResidentOperand& each) {
    return each.copy ? resident_copy_bytes(each.copy->lines) : 0;
  };
  return bytes(operands[0]) + (operands[1].copy == operands[0].copy ? 0 : bytes(operands[1]));
}

// Proves that the caller's memory is as it was when the operand's watch began. If it cannot, it
// gives up the copy.
bool is_current(const ResidentOperand& operand, Pipeline& pipeline) {
  const auto on_copy_threads = [&](Index turns, const auto& body) {
    pipeline.for_each(turns, body);
  };
  if (!operand.copy ||
      operand.copy->watch->is_unchanged(stored_addresses(operand.view), on_copy_threads))
    return true;
  operand.copy->give_up();
  return false;
}

// Whether the kernels can divide by every diagonal element of a triangle by way of its reciprocal.
bool has_safe_diagonal(const MatrixView& triangle, ResidentCopy& copy) {
  if (triangle.shape.structure == Structure::unit_triangular) return true;
  const MatrixView diagonal = stored_lines(triangle).diagonal();
  if (diagonal == copy.checked_diagonal) return true;
  const double least = safe_minimum(triangle.precision);
  for (Index i = 0; i < diagonal.rows; ++i) {
    const double size = size_of(element_at(diagonal, i, 0));
    if (size < least || size > 1 / least) return false;
  }
  copy.checked_diagonal = diagonal;
  return true;
}

// For each row of a matrix after LU's interchanges, the row that it came from. Returns nothing if a
// pivot names no row. Without pivots, every row stays.
std::optional<std::vector<Index>> rows_after_swaps(const Pivots& pivots, Index rows) {
  std::vector<Index> sources(rows);
  std::iota(sources.begin(), sources.end(), 0);
  for (Index row = 0; pivots.data != nullptr && row < rows; ++row) {
    if (pivots[row] < 0 || pivots[row] >= rows) return std::nullopt;
    std::swap(sources[row], sources[pivots[row]]);
  }
  return sources;
}

}  // namespace

ResidentCall::ResidentCall(const Routine& call, const HostBlas& host,
                           const ResidentOperands& operands)
    : ResidentTask(call, views_of(operands), bytes_of_copies(operands)),
      call_(call),
      host_(host),
      operands_(operands) {}

// Uploads the copies that are not on the device yet. Returns false if any operand has no usable
// copy.
bool ResidentCall::bring_to_device(DeviceJob& job, const DevicePlan& plan) const {
  job.resident_slots.make_room(operands_, job.limits.total - plan.device_bytes);
  return std::ranges::all_of(operands_, [&](const ResidentOperand& operand) {
    ResidentCopy* copy = operand.copy.get();
    if (copy == nullptr || copy->is_lost || copy->is_on_device)
      return copy == nullptr || !copy->is_lost;
    // The proof before the upload spares the upload of a matrix that has changed. It also shows
    // that the bytes which the watch compares are the ones that go to the device.
    if (is_current(operand, job.pipeline) && job.resident_slots.upload(operand.copy, job.limits) &&
        copy->magnitudes.is_finite())
      return true;
    copy->give_up();
    return false;
  });
}

ResidentCopy* ResidentCall::copy_of(const MatrixView& operand) const {
  // Both triangles of getrs and potrs lie in the one resident matrix, and the vectors never do.
  if (call_.divisible() == nullptr)
    return operand.shape.is_general() ? nullptr : operands_[0].copy.get();
  for (const auto& [view, copy] : operands_) {
    if (copy && view.is_same_memory(operand)) return copy.get();
  }
  return nullptr;
}

std::optional<Reason> ResidentCall::run_problem(const Problem& problem, DeviceJob& job,
                                                const DevicePlan& plan, bool needs_proof) const {
  Pipeline& pipeline = job.pipeline;
  ResidentCopy *left = copy_of(problem.a), *right = copy_of(problem.b);
  if (problem.operation == Operation::triangular_solve && !has_safe_diagonal(problem.a, *left))
    return Reason::unusual_matrix;
  pipeline.begin(work(), resident_bytes());
  pipeline.note_resident_inputs({left != nullptr ? left->magnitudes : Magnitudes{},
                                 right != nullptr ? right->magnitudes : Magnitudes{}});
  const auto confirm = [&] {
    if (plan.tiles.front().thin_with) {
      // Copy the vectors first, so that the device works during the proof.
      pipeline.await_uploads();
      if (!pipeline.inputs(problem).is_finite()) throw Abandoned{Reason::extreme_values};
    }
    for (const ResidentOperand& operand : operands_) {
      if (needs_proof && !is_current(operand, pipeline)) throw Abandoned{Reason::copy_lost};
    }
  };
  try {
    const ResidentInputs inputs{[this](const MatrixView& operand) { return copy_of(operand); },
                                std::ref(confirm)};
    return BlasRoutine(problem).run_with(inputs, job, plan);
  } catch (const Abandoned& abandoned) {
    pipeline.finish();
    return abandoned.reason;
  }
}

// Solves in a buffer of its own, so that the caller's right-hand sides stay a valid starting point
// for the host until the whole solution has passed its checks.
std::optional<Reason> ResidentCall::run_substitutions(const Substitutions& steps, DeviceJob& job,
                                                      const DevicePlan& plan) const {
  const MatrixView& b = steps.b;
  const auto sources = rows_after_swaps(steps.pivots, b.rows);
  if (!sources) return Reason::unusual_matrix;
  job.commit.hold_back();
  const HostMatrix x = HostMatrix::zeros(b.precision, b.rows, b.cols);
  const auto for_each_pair = [&](bool is_swapped, const auto& visit) {
    with_element_type(b.precision, [&]<class Element>(Element) {
      for (Index col = 0; col < b.cols; ++col) {
        for (Index row = 0; row < b.rows; ++row) {
          visit(*reinterpret_cast<Element*>(b.at(is_swapped ? (*sources)[row] : row, col)),
                *reinterpret_cast<Element*>(x.at(row, col)));
        }
      }
    });
  };
  for_each_pair(!steps.undoes_swaps, [](const auto& in_b, auto& in_x) { in_x = in_b; });
  try {
    for (const MatrixView& triangle : steps.triangles) {
      const bool is_first = &triangle == &steps.triangles.front();
      if (const auto reason =
              run_problem(solve_with(triangle, x), job, plan, /*needs_proof=*/is_first))
        return reason;
    }
  } catch (...) {
    job.pipeline.abandon();  // No copy thread may touch `x` once it is freed.
    throw;
  }
  for_each_pair(steps.undoes_swaps, [](auto& in_b, const auto& in_x) { in_b = in_x; });
  return std::nullopt;
}

std::optional<Reason> ResidentCall::run(DeviceJob& job, const DevicePlan& plan) const {
  // A thin call sees all of its data before it writes anything, and needs no screening.
  if (!plan.tiles.front().thin_with) {
    if (const auto reason = call_.screen(host_, /*is_cut_up=*/false)) return reason;
  }
  if (!bring_to_device(job, plan)) return Reason::copy_lost;
  const Problem* problem = call_.divisible();
  const std::optional<Reason> reason =
      problem != nullptr ? run_problem(*problem, job, plan, /*needs_proof=*/true)
                         : run_substitutions(call_.substitutions().value(), job, plan);
  // A result with too large an error may come from a damaged copy.
  for (const ResidentOperand& operand : operands_) {
    if (operand.copy && reason == Reason::doubtful_result) operand.copy->give_up();
  }
  return reason;
}

Index ResidentCall::finish(const Progress& progress, const DevicePlan* plan,
                           const HostBlas& host) const noexcept {
  return progress.is_complete ? 0 : call_.finish(progress, plan, host);
}

}  // namespace offblas
