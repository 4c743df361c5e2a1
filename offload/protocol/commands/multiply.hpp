#pragma once

#include <climits>

#include "offload/protocol/kernel_command.hpp"

namespace offblas::command {

// result = alpha * left * right + beta * result
struct Multiply {
  static constexpr KernelOrigin kOrigin{ProgramId::multiply, Activity::multiply};

  // This `split` marks the fallback of an Emulate, which computes only if the emulation has
  // declined.
  static constexpr SplitK kUnlessEmulated{0, 0};

  PackedView left, right;
  DeviceMatrix result;
  Scalar alpha, beta;
  SplitK split{};     // The tiles that are split along the depth. A Reduce must finish those.
  Region partials{};  // Receives the partial sums of the split tiles.

  const DeviceMatrix& subject() const { return result; }
  Footprint footprint() const {
    return {.written = {result.extent(), partials}, .read = {left.extent(), right.extent()}};
  }
  StreamCost cost(const Blocking&) const {
    return is_fallback() ? StreamCost{} : StreamCost{.flops = flops(), .launches = 1};
  }

  bool is_fallback() const { return split.tiles == 0 && split.parts == 0; }
  Index tiles() const {
    return tile_count(left.layout.kernel, result.precision, result.rows, result.cols);
  }
  double flops() const {
    return static_cast<double>(flops_per_term(result.precision) * left.depth) *
           static_cast<double>(result.rows * result.cols);
  }

  // The rules that hold for every command that has these operands.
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

  // Appends the arguments with which the multiply, the reduction and the triangle kernels begin.
  KernelCall& pass_operands(KernelCall& call, Index depth) const {
    call.micro_panels(left).micro_panels(right).count(depth).matrix(result);
    if (left.layout.computed_bytes() == sizeof(double)) return call.add(alpha).add(beta);
    return call.add(std::complex<float>(alpha)).add(std::complex<float>(beta));
  }

  // Appends all the arguments of the multiply, which are those of the reduction too.
  void pass_split_operands(KernelCall& call) const {
    // A kernel needs some buffer even if it has no partial sums.
    const Pool pool = split.tiles > 0 || is_fallback() ? partials.pool : result.pool;
    pass_operands(call, left.layout.steps(left.depth))
        .count(tiles() - split.tiles)
        .count(split.parts)
        .add(pool)
        .offset(partials.offset / element_bytes(result.precision));
  }

  void launch(Launches& launches) const {
    const Index groups = tiles() + split.tiles * (split.parts - 1);
    const Index items = left.layout.kernel.group_items();
    pass_split_operands(
        launches.add("multiply", {.items = {groups * items, 1}, .group = {items, 1}}));
  }
};

}  // namespace offblas::command
