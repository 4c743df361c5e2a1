#pragma once

#include "heuristics/value_limits.hpp"
#include "offload/device_blas/arena.hpp"
#include "offload/verify/equation.hpp"
#include "offload/verify/rounding.hpp"

namespace offblas {

// A matrix times the probes. The device has computed it. The copy threads may have too, from the
// caller's memory, and then their values are the ones that a check trusts.
struct ProbeProduct {
  DeviceMatrix on_device;
  std::shared_ptr<HostProduct> on_host{};
};

// One of the caller's matrices on the device, with the means to tell what has become of it.
struct Probed {
  DeviceMatrix matrix;
  DeviceMatrix probes;
  ProbeProduct product;  // Of the matrix as it was uploaded.
};

// A result whose columns have checksums, which were taken before any probe product of it. So what
// matches the checksums on its way down is what has passed the check.
struct Sealed {
  DeviceMatrix matrix;
  Future checksums;
  std::uint32_t salt = 0;
};

// The operations from which a routine is made if its matrices stay on the device. They emit steps,
// and wait for none but a read.
//
// Every routine runs twice. A dry run emits the same steps without moving data, which gives the
// routine's price and its MemoryPlan. A routine need not know which run it is in: it declares each
// stage that needs data, and what a plan is to assume of that stage.
class Stream {
 public:
  // A stream without a `memory` plan makes a dry run.
  Stream(Steps& steps, Precision precision, const Blocking& blocking,
         const std::optional<MemoryPlan>& memory = {});

  Arena& arena() { return arena_; }
  const Blocking& blocking() const { return blocking_; }
  const StreamCost& cost() const { return cost_; }

  void run(const KernelCommand auto& command) {
    cost_.add(command.cost(blocking_), exposed_share_);
    steps_.run(command);
  }

  // --- Stages that depend on the data.

  // Runs a stage on the host that reads operands or futures. A dry run skips it.
  void on_host(const auto& stage) const {
    if (!arena_.is_planning()) stage();
  }

  // Returns the outcome of a stage on the host. A dry run goes on with `planned` instead, which
  // must be the outcome that leads to the most device memory.
  template <class Outcome>
  Outcome decide_on_host(Outcome planned, const auto& stage) const {
    on_host([&] { planned = stage(); });
    return planned;
  }

  // Emits steps that only unusual data calls for. A plan has room for them, but does not price
  // them.
  void run_if(bool is_called_for, const std::function<void()>& emit);

  // Makes a plan allow for an upload or a download of this size, if the data decides which there
  // are.
  void plan_transfer_of(Index bytes) {
    if (arena_.is_planning()) arena_.allocate_transient(Pool::staging, bytes);
  }

  // Shares a loop among the copy threads, and waits for it. `price_host_divisions` declares its
  // cost.
  void for_each_on_host(Index turns, const std::function<void(Index)>& body) {
    steps_.for_each(turns, body);
  }
  void price_host_divisions(double count) { cost_.host_divisions += count; }

  // Declares the cost of a stage that the calling thread computes alone.
  void price_serial_flops(double count) { cost_.host_serial_flops += count; }

  // Whether the caller's matrix is an identity. It is read while the device works.
  bool is_identity(const MatrixView& matrix) { return steps_.is_identity(matrix); }

  // The sizes of the elements of all operands that have been uploaded.
  Magnitudes inputs() const { return steps_.await_inputs(); }

  // The power of two that brings the largest uploaded element near 1, if the operands are safe to
  // scale.
  std::optional<double> unit_scale_of_inputs() const {
    return decide_on_host(std::optional(1.0), [&] { return unit_scale(inputs(), precision_); });
  }

  // --- Matrices and transfers.

  // These matrices lie by columns, and last until the arena's innermost scope ends. `allocate` pads
  // the columns so that each is aligned.
  DeviceMatrix allocate(Index rows, Index cols);
  DeviceMatrix allocate_dense(Index rows, Index cols);

  // Uploads one of the caller's matrices, which keeps its shape.
  Probed upload(const MatrixView& from) { return upload(from, allocate(from.rows, from.cols)); }
  Probed upload(const MatrixView& from, const DeviceMatrix& to);
  Probed identity(Index order);

  // Uploads a matrix in parts, so that work on its first columns can be emitted before its last.
  Probed begin_upload(const MatrixView& from, const DeviceMatrix& to);
  void upload_columns(const MatrixView& from, Range cols, const Probed& to);

  // The copy threads generate the columns straight into the ring. Nothing checks them on their way.
  void upload_generated(const Generator& generator, const DeviceMatrix& to);

  // A column on the host, whose elements `value_at` gives in a stage on the host.
  HostMatrix host_vector(Index count, const auto& value_at) const {
    HostMatrix vector = host_matrix(count, 1);
    on_host([&] { fill_matrix(vector, [&](Index row, Index) { return value_at(row); }); });
    return vector;
  }
  HostMatrix host_matrix(Index rows, Index cols) const;

  // Uploads the values as one row. They pass through no kernel, so they may be integers.
  DeviceMatrix upload_vector(const HostMatrix& values);

  // Downloads a small matrix as it is at this point. The device goes on with later steps meanwhile.
  Future read(const DeviceMatrix& from);

  void download(const DeviceMatrix& from, const Transfer& to);

  // --- Linear algebra.

  // Writes zeros, with ones on the diagonal if `is_unit`.
  void laset(const DeviceMatrix& matrix, bool is_unit = false);

  // These copies also write the zeros or the mirror image that the structure of `from` implies.
  void copy(const DeviceMatrix& from, const DeviceMatrix& to, bool conjugates = false) {
    run(command::Copy{.from = from, .to = to, .conjugates = conjugates});
  }
  void copy_scaled(double factor, const DeviceMatrix& from, const DeviceMatrix& to) {
    run(command::Copy{.from = from, .to = to, .factor = factor});
  }

  // result = alpha * left * right + beta * result, where either operand may be a triangle.
  void gemm(double alpha, const DeviceMatrix& left, const DeviceMatrix& right, double beta,
            const DeviceMatrix& result);

  // x = inverse(triangle) * x. If both are lower triangles, so is the result, at a third of the
  // cost.
  void trsm(const DeviceMatrix& triangle, const DeviceMatrix& x, bool is_x_lower = false);

  // --- The parts of a blocked algorithm.

  // Emits steps that the next panels wait for. They have a queue of their own on the device.
  void with_priority(const std::function<void()>& emit);

  // Emits the work on each strip of columns in memory of its own, so that the strips overlap. The
  // launches of all but the first are priced as hidden behind others, and those of the first too if
  // the strips run beside a critical path.
  enum class Strips { alone, beside_critical_path };
  void for_each_strip(Range cols, Index width, const std::function<void(Range)>& emit,
                      Strips strips = Strips::alone);

  // Packs an operand for the multiply, in the innermost scope. A right one is given as its
  // transpose.
  PackedView allocate_packed(Operand operand, Index rows, Index depth);
  PackedView pack(Operand operand, const DeviceMatrix& from);

  // result = alpha * left * right + beta * result
  void gemm(const command::Multiply& product);

  // Substitutes in place, with a packed triangle. Returns the solution as a right operand.
  PackedView solve_block(const PackedView& triangle, const DeviceMatrix& x, bool is_lower = true);

  // --- The parts of a check.

  // Multiplies a matrix by probes, or by the result of an earlier such product.
  DeviceMatrix probe_product(const DeviceMatrix& matrix, const DeviceMatrix& probes);

  // Returns a copy of a probe product, multiplied by a power of two.
  DeviceMatrix scaled(double factor, const DeviceMatrix& product);

  // Random probes for a matrix that was not uploaded.
  DeviceMatrix fresh_probes(Index rows) {
    return upload_probes(rows, make_host_product(precision_, rows));
  }

  // Takes a result's checksums. This must come between its last change and the products that check
  // it.
  Sealed seal(const DeviceMatrix& result);

  // Reads both sides of an equation, for `judge`.
  Equation equation(const DeviceMatrix& left, const ProbeProduct& right,
                    const Tolerance& tolerance = {});

  // The equations that an input has arrived whole, and that an input is still as it was uploaded.
  Equation arrived(const Probed& input) { return equation(input.product.on_device, input.product); }
  Equation unchanged(const Probed& input) {
    return equation(probe_product(input.matrix, input.probes), input.product);
  }

  // The equation V' * (V * x) = x, which holds if the columns of V are orthonormal.
  Equation orthonormal(const DeviceMatrix& vectors, const DeviceMatrix& probes,
                       const Tolerance& tolerance) {
    return equation(probe_product(vectors.adjoint(), probe_product(vectors, probes)), {probes},
                    tolerance);
  }

  Verdict judge(std::span<const Equation> equations) const {
    return offblas::judge(equations, inputs().largest);
  }

 private:
  // The host's side of the probe product of a matrix, or of an identity. Null in a dry run.
  std::shared_ptr<HostProduct> make_host_product(const auto&... matrix) const {
    return decide_on_host(std::shared_ptr<HostProduct>(),
                          [&] { return std::make_shared<HostProduct>(matrix...); });
  }
  Region allocate_workspace();
  void upload_part(const Transfer& from, const DeviceMatrix& to);
  DeviceMatrix upload_probes(Index rows, const std::shared_ptr<HostProduct>& host);

  // A launch that runs beside others adds only about this share of its latency to the routine's
  // price.
  static constexpr double kHiddenLaunchShare = 1.0 / 8;

  Steps& steps_;
  Precision precision_;
  Blocking blocking_;
  Arena arena_;
  Region workspace_;  // For the partial sums or the emulation of the multiplies that come next.
  StreamCost cost_;
  // The share of the next launches' latency that delays the routine, and so counts in its price.
  double exposed_share_ = 1;
};

}  // namespace offblas
