#pragma once

#include <deque>

#include "heuristics/blocking.hpp"
#include "heuristics/cost_model.hpp"
#include "offload/protocol/steps.hpp"
#include "offload/verify/verifier.hpp"

namespace offblas {

// Working memory, by its use. Each has a few slots. Work in different slots can overlap; slot 0 is
// for the steps that all others wait for.
enum class Scratch : std::uint8_t {
  triangle,  // Left operands.
  below,
  adjoint,
  known,  // Right operands.
  columns,
  gram,  // Matrices.
  products,
  partials,
};

inline constexpr Index kBlockSlots = 3, kStripSlots = kLaunchesInFlight;

// What a routine holds on the device, in bytes. A dry run finds it out.
struct StreamMemory {
  Index matrices = 0, staged = 0;
  std::array<std::array<Index, kStripSlots>, 8> scratch{};

  Region region(Scratch use, Index slot) const;
  PoolBytes pool_bytes() const;
};

// One of the caller's matrices on the device, with the means to tell what has become of it.
struct Probed {
  DeviceMatrix matrix;
  DeviceMatrix probes;
  ProbeProduct product;  // As it was uploaded.
};

// The building blocks of routines whose matrices stay on the device. It only emits steps, and adds
// up what they cost.
class Stream {
 public:
  // A dry run has no verifier.
  Stream(Steps& steps, Precision precision, const Blocking& blocking,
         const StreamMemory& memory = {}, Verifier* verifier = nullptr)
      : steps_(steps),
        precision_(precision),
        blocking_(blocking),
        memory_(memory),
        verifier_(verifier) {}

  const Blocking& blocking() const { return blocking_; }
  const StreamMemory& memory() const { return memory_; }
  const StreamCost& cost() const { return cost_; }

  // These lie by columns, until the call ends. An upload keeps its shape.
  DeviceMatrix allocate(Index rows, Index cols);
  DeviceMatrix allocate_dense(Index rows, Index cols);
  Probed upload(const MatrixView& from);
  Probed identity(Index order);

  // One row for each column of a matrix, as laswp takes them. `ipiv` is as long as the call lasts.
  DeviceMatrix upload_pivots(const MatrixView& ipiv);

  void copy(const DeviceMatrix& from, const DeviceMatrix& to);
  void download(const DeviceMatrix& from, const Transfer& to);

  // Swaps each row with its pivot, in order. `matrix` begins at the row `base` of the first.
  void laswp(const DeviceMatrix& matrix, const DeviceMatrix& pivots, Index base = 0);

  // x = inverse(triangle) * x. If both are lower triangles, so is the result, at a third of the
  // cost.
  void trsm(const DeviceMatrix& triangle, const DeviceMatrix& x, bool is_x_lower = false);

  // The parts of a check.

  // matrix * probes, or matrix times such a product. The matrix is general or triangular.
  DeviceMatrix gemv(const DeviceMatrix& matrix, const DeviceMatrix& probes);

  // An input that has stayed as it was uploaded.
  Equation unchanged(const Probed& input) {
    return equation(gemv(input.matrix, input.probes), input.product);
  }

  // Both sides come to the host before the routine's `check`.
  Equation equation(const DeviceMatrix& left, const ProbeProduct& right);

  // Comes between the last change to a result and the products that check it.
  Sealed seal(const DeviceMatrix& result);

  // The parts of a blocked algorithm.

  void factorise_panel(Factorisation kind, const DeviceMatrix& columns, const DeviceMatrix& aux,
                       Index base);
  DeviceMatrix scratch_matrix(Index rows, Index cols, Scratch use, Index slot);

  // A right operand is given as its transpose.
  PackedView pack(const DeviceMatrix& from, Scratch use, Index slot);

  // result = alpha * left * right + beta * result
  void gemm(const command::Multiply& product, Index slot);

  // Substitution in place, with a packed lower triangle. Returns the solution as a right operand.
  PackedView solve_block(const PackedView& triangle, const DeviceMatrix& x, Index slot);

  // result = adjoint * columns, in sums that are short enough to keep a QR's residual small.
  void project(const PackedView& adjoint, const DeviceMatrix& columns, const DeviceMatrix& result,
               Index slot);

 private:
  Region scratch(Scratch use, Index slot, Index bytes);
  PackedView packed(Index rows, Index depth, Scratch use, Index slot);
  Region stage(Index bytes);
  DeviceMatrix upload_part(const Transfer& from);
  DeviceMatrix upload_probes(Index rows, const HostProduct* host);
  void count_launches(Index count, Index slot);

  Steps& steps_;
  Precision precision_;
  Blocking blocking_;
  StreamMemory memory_;
  Verifier* verifier_;
  StreamCost cost_;
  Index next_matrix_ = 0, parts_staged_ = 0;
};

}  // namespace offblas
