#pragma once

#include <climits>

#include "offload/protocol/kernel_command.hpp"

namespace offblas::command {

// Computes result = alpha * left * right + beta * result, from operands that Pack commands have
// prepared. One work-group computes each tile of the result.
struct Multiply {
  static constexpr KernelOrigin kOrigin{ProgramId::multiply, Activity::multiply};

  // A special value of `split`, which marks this multiply as the fallback for the Emulate command
  // before it. The kernel then computes only if the int8 emulation has declined the data.
  static constexpr SplitK kUnlessEmulated{.tiles = 0, .parts = 0};

  PackedView left, right;
  DeviceMatrix result;
  Scalar alpha, beta;

  // Split-K: how many result tiles are each divided along the k dimension, and among how many
  // work-groups. A later Reduce command must finish those tiles.
  SplitK split{};

  // The device memory that receives the partial sums of the split tiles.
  Region partials{};

  const DeviceMatrix& subject() const { return result; }
  Footprint footprint() const {
    return {.written = {result.extent(), partials}, .read = {left.extent(), right.extent()}};
  }
  StreamCost cost(const Blocking&) const {
    return is_fallback() ? StreamCost{} : StreamCost{.flops = flops(), .launches = 1};
  }

  // Whether `split` is kUnlessEmulated, so that the multiply runs only if an emulation has
  // declined.
  bool is_fallback() const { return split.tiles == 0 && split.parts == 0; }
  Index tiles() const {
    return tile_count(left.layout.kernel, result.precision, result.rows, result.cols);
  }
  double flops() const {
    return static_cast<double>(flops_per_term(result.precision) * left.depth) *
           static_cast<double>(result.rows * result.cols);
  }

  // Checks the operands and the result. Emulate and Triangle, which embed a Multiply, also call
  // this.
  void validate_operands(const Validator& check) const {
    check.result(result);
    check.packed(left, result.precision);
    check.packed(right, result.precision);
    check.region(partials);
    require_valid(partials.offset % kAlignment == 0, "a region is not aligned");
    require_valid(left.layout.operand == Operand::left && right.layout.operand == Operand::right &&
                      result.rows <= left.rows && result.cols <= right.rows,
                  "a result is larger than its operands");
  }

  void validate(const Validator& check) const {
    validate_operands(check);
    const PackedLayout& layout = left.layout;
    require_valid(layout.kernel.computes(), "there is no native multiply");
    require_valid(!is_fallback() || partials.bytes >= kAlignment, "a fallback has no workspace");
    const auto [split_tiles, shares] = is_fallback() ? SplitK{} : split;
    const Index steps = layout.steps(left.depth);
    require_valid(steps <= layout.steps(right.depth), "the operands differ in depth");
    require_valid(
        is_within(shares, 1, std::min(steps, INT_MAX / steps)) && tiles() <= INT_MAX / 8 / shares &&
            is_within(split_tiles, 0, tiles()) &&
            split_tiles * shares * tile_bytes(layout.kernel, layout.precision) <= partials.bytes,
        "a split does not fit its product");
  }

  // Appends the arguments with which the multiply, reduce and triangle kernels all begin: the two
  // packed operands, the depth, the result, alpha and beta.
  KernelCall& append_operands(KernelCall& call, Index depth) const {
    call.micro_panels(left).micro_panels(right).int32(depth).matrix(result);
    if (left.layout.computed_bytes() == sizeof(double)) return call.add(alpha).add(beta);
    return call.add(std::complex<float>(alpha)).add(std::complex<float>(beta));
  }

  // Appends all the arguments of the multiply kernel, including those for split-K. The reduce
  // kernel takes the same arguments.
  void append_split_operands(KernelCall& call) const {
    // The kernel's argument for partial sums must be a valid buffer even when it is unused, and the
    // result's buffer then stands in.
    const Pool pool = split.tiles > 0 || is_fallback() ? partials.pool : result.pool;
    append_operands(call, left.layout.steps(left.depth))
        .int32(tiles() - split.tiles)
        .int32(split.parts)
        .add(pool)
        .int64(partials.offset / element_bytes(result.precision));
  }

  void launch(Launches& launches) const {
    const Index groups = tiles() + split.tiles * (split.parts - 1);
    const Index items = left.layout.kernel.group_items();
    append_split_operands(
        launches.add("multiply", {.items = {groups * items, 1}, .group = {items, 1}}));
  }
};

}  // namespace offblas::command
