#pragma once

#include "heuristics/task.hpp"

namespace offblas {

// A call may keep at most this many of its operands on the device: the A and B of a product.
inline constexpr std::size_t kMostResidentOperands = 2;

// A call with more vectors than this always runs on the ordinary multiply kernel.
inline constexpr Index kMostVectorsOfThinCall = 256;

// Some of a call's operands. An entry is empty if that operand is not meant.
using OperandViews = std::array<std::optional<MatrixView>, kMostResidentOperands>;

// The matrices of at least `least_bytes` that a call only reads, and could read from a copy on the
// device. Batches and all LAPACK routines but getrs and potrs have none. If A and B are one matrix,
// as in syrk, only A is given.
OperandViews reusable_operands(const Task& task, Index least_bytes);

// The view of a matrix's stored elements in the order of memory, which is what a resident copy
// holds. It is the same for all transpositions, conjugations and layouts of that matrix.
MatrixView stored_lines(const MatrixView& view);

// The leading dimension of a resident copy of `lines`, whose columns are aligned, and its size.
Index resident_leading_dimension(const MatrixView& lines);
Index resident_copy_bytes(const MatrixView& lines);

// The device memory through which a resident matrix is uploaded.
Index resident_staging_bytes(const DeviceLimits& limits);

// Plans a call whose `resident` operands are on the device already. `copy_bytes` is the device
// memory that their copies take. The plan has one entry in `tiles`, which for getrs and potrs
// serves both solves. Returns nothing if the call does not fit.
std::optional<DevicePlan> plan_resident(const Task& call, const OperandViews& resident,
                                        Index copy_bytes, const DeviceState& device,
                                        int copy_threads);

// The triangular solve with one of the factors, in place of the column-major `vectors`.
inline Problem solve_with(const MatrixView& triangle, const MatrixView& vectors) {
  return in_place(Operation::triangular_solve, 1, triangle, vectors);
}

// A call as it would run with some operands resident. `Base` may be a subclass of Task, such as the
// interface for calls that can also be run.
template <class Base = Task>
class ResidentTask : public Base {
 public:
  // `call` must outlive this object. `copy_bytes` is the device memory that the copies take.
  ResidentTask(const Task& call, const OperandViews& resident, Index copy_bytes)
      : call_(call), resident_(resident), copy_bytes_(copy_bytes) {}

  std::span<const Work> work() const final { return call_.work(); }
  RequiredKernels kernels() const final {
    return {work().front().precision, program_set(ProgramId::multiply, ProgramId::resident)};
  }
  std::optional<DevicePlan> plan(const DeviceState& device, int copy_threads) const final {
    return plan_resident(call_, resident_, copy_bytes_, device, copy_threads);
  }
  std::size_t kind() const final { return ~call_.kind(); }
  double resident_bytes() const final {
    double bytes = 0;
    for (const auto& view : resident_) bytes += view ? view->stored_bytes() : 0;
    return bytes;
  }

 private:
  const Task& call_;
  OperandViews resident_;
  Index copy_bytes_;
};

// The task of a call with one operand, which is the whole of its copy, resident.
inline ResidentTask<> with_resident(const Task& call, std::size_t operand, const MatrixView& view) {
  OperandViews resident;
  resident.at(operand) = view;
  return {call, resident, resident_copy_bytes(stored_lines(view))};
}

}  // namespace offblas
