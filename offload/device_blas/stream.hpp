#pragma once

#include <deque>

#include "heuristics/blocking.hpp"
#include "heuristics/cost_model.hpp"
#include "heuristics/value_limits.hpp"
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
  subtotals,
  partials,
};
inline constexpr std::size_t kScratchUses = static_cast<std::size_t>(Scratch::partials) + 1;

inline constexpr Index kBlockSlots = 3, kStripSlots = kLaunchesInFlight,
                       kMaxSlots = kMaxEarlyBlocks + kBlockSlots;

// What a routine holds on the device, in bytes. A dry run finds it out.
struct StreamMemory {
  static constexpr Index kStagedParts = 4;

  Index matrices = 0, staged = 0;
  std::array<std::array<Index, kMaxSlots>, kScratchUses> scratch{};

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
  Probed upload(const MatrixView& from) { return upload(from, allocate(from.rows, from.cols)); }
  Probed upload(const MatrixView& from, const DeviceMatrix& to);
  Probed identity(Index order);

  // Reads the caller's matrix while the device works. A dry run does not know.
  bool is_identity(const MatrixView& matrix) { return steps_.is_identity(matrix); }

  // The copy threads write its columns straight into the stream. Nothing checks them on their way.
  void upload_generated(const Generator& generator, const DeviceMatrix& to);

  // An upload in steps, so that work on the first columns can be emitted before the last.
  Probed begin_upload(const MatrixView& from, const DeviceMatrix& to);
  void upload_columns(const MatrixView& from, Range cols, const Probed& to);

  // A row of values that pass through no kernel, such as pivots. They must last as long as the
  // call.
  DeviceMatrix upload_vector(const MatrixView& values);

  // Room for such values, which lasts so long. In a dry run it has no address.
  MatrixView host_vector(Index count) {
    return verifier_ != nullptr ? verifier_->keep(precision_, count)
                                : col_major(precision_, nullptr, count, 1, count);
  }

  // Zeros, with ones on the diagonal if `is_unit`.
  void laset(const DeviceMatrix& matrix, bool is_unit = false);

  // These also write the zeros or the mirror image that the structure of `from` implies.
  void copy(const DeviceMatrix& from, const DeviceMatrix& to, bool conjugates = false);
  void copy_scaled(double factor, const DeviceMatrix& from, const DeviceMatrix& to);

  void download(const DeviceMatrix& from, const Transfer& to);

  // Whether it can cross the link as it lies, without staging.
  static bool is_one_run(const DeviceMatrix& matrix) {
    return matrix.row_stride == 1 && matrix.col_stride == matrix.rows &&
           matrix.extent().offset % kAlignment == 0;
  }

  // Swaps each row with its pivot, in order. `matrix` begins at the row `base` of the first.
  void laswp(const DeviceMatrix& matrix, const DeviceMatrix& pivots, Index base = 0);
  void undo_laswp(const DeviceMatrix& matrix, const DeviceMatrix& pivots);

  // Negates each column whose largest element is negative. The matrix holds only real numbers.
  void make_largest_components_positive(const DeviceMatrix& vectors);

  // result = alpha * left * right + beta * result, where either may be a triangle.
  void gemm(double alpha, const DeviceMatrix& left, const DeviceMatrix& right, double beta,
            const DeviceMatrix& result);

  // x = inverse(triangle) * x. If both are lower triangles, so is the result, at a third of the
  // cost.
  void trsm(const DeviceMatrix& triangle, const DeviceMatrix& x, bool is_x_lower = false);

  // For a routine whose later steps need the host to look at earlier ones. A dry run has nothing to
  // look at, and must emit the most that a real one could.

  bool is_dry() const { return verifier_ == nullptr; }
  Verifier& verifier() const { return *verifier_; }
  void for_each_on_host(Index turns, const std::function<void(Index)>& body) {
    steps_.for_each(turns, body);
  }
  std::optional<double> unit_scale_of_inputs() const {
    return is_dry() ? 1 : unit_scale(verifier_->inputs(), precision_);
  }
  // A dry run makes room for these steps, which only unusual data leads to, but does not price
  // them.
  void make_room_for(const std::function<void()>& emit);
  void stage_at_least(Index bytes);
  void equalise_strip_slots(Scratch use);  // A dry run makes each as large as the largest.
  void count_host_divisions(double count) { cost_.host_divisions += count; }

  // The parts of a check.

  // matrix * probes, or matrix times such a product.
  DeviceMatrix gemv(const DeviceMatrix& matrix, const DeviceMatrix& probes);

  // For a matrix that was not uploaded.
  DeviceMatrix fresh_probes(Index rows);

  // An input that has stayed as it was uploaded.
  Equation unchanged(const Probed& input) {
    return equation(gemv(input.matrix, input.probes), input.product);
  }

  // V'(Vx) = x, which has a row for each vector.
  Equation orthonormal(const DeviceMatrix& vectors, const DeviceMatrix& probes) {
    return equation(gemv(vectors.transposed().conjugate(), gemv(vectors, probes)), {probes});
  }

  // Both sides come to the host before the routine's `check`.
  Equation equation(const DeviceMatrix& left, const ProbeProduct& right);

  // A probe product times a power of two.
  DeviceMatrix scaled(double factor, const DeviceMatrix& product);

  // Comes between the last change to a result and the products that check it.
  Sealed seal(const DeviceMatrix& result);

  // The parts of a blocked algorithm.

  // Emits steps that the next panels wait for.
  void with_priority(const std::function<void()>& emit);

  void factorise_panel(Factorisation kind, const DeviceMatrix& columns, const DeviceMatrix& aux,
                       Index base);
  void latrd(const DeviceMatrix& square, const DeviceMatrix& work, Index width);
  void labrd(const DeviceMatrix& matrix, const DeviceMatrix& work, Index width);
  DeviceMatrix scratch_matrix(Index rows, Index cols, Scratch use, Index slot);

  // A right operand is given as its transpose.
  PackedView pack(const DeviceMatrix& from, Scratch use, Index slot);

  // result = alpha * left * right + beta * result
  void gemm(const command::Multiply& product, Index slot);

  // Substitution in place, with a packed triangle. Returns the solution as a right operand.
  PackedView solve_block(const PackedView& triangle, const DeviceMatrix& x, Index slot,
                         bool is_lower = true);

  // result = adjoint * columns, in sums that are short enough to keep a QR's residual small.
  static constexpr Index kLongestProjection = 512;
  void project(const PackedView& adjoint, const DeviceMatrix& columns, const DeviceMatrix& result,
               Index slot, Index longest_reals = kLongestProjection);

 private:
  void require_room(Index& planned, Index bytes);
  Region scratch(Scratch use, Index slot, Index bytes);
  PackedView packed(Index rows, Index depth, Scratch use, Index slot);
  Region stage(Index bytes);
  void upload_part(const Transfer& from, const DeviceMatrix& to);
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
