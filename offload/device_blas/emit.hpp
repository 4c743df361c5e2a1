#pragma once

#include "offload/protocol/steps.hpp"
#include "problem/parts.hpp"

namespace offblas {

// Emits a multiply, with split-K among these units if that pays. `room_for` gives a region of so
// many bytes for the partial sums.
template <class Allocator>
void emit_multiply(Steps& steps, command::Multiply product, const ComputeUnits& units,
                   Allocator room_for) {
  const PackedLayout& layout = product.left.layout;
  const Index tiles =
      tile_count(layout.kernel, layout.precision, product.result.rows, product.result.cols);
  product.split = choose_split_k(layout, tiles, product.left.depth, units);
  if (product.split.tiles == 0) return steps.run(product);
  product.partials = room_for(product.split.tiles * product.split.parts *
                              tile_bytes(layout.kernel, layout.precision));
  steps.run(product);
  steps.run(command::Reduce{product});
}

// Emits a multiply on the int8 units in parts of these sizes, each with the native one as its
// fallback.
template <class Allocator>
void emit_emulated(Steps& steps, const command::Multiply& whole, const Int8Kernel& int8,
                   const ProductSizes& sizes, Allocator room_for) {
  const auto emit_part = [&](Range rows, Range cols, Range depth) {
    command::Emulate part{{whole.left.block(rows, depth), whole.right.block(cols, depth),
                           whole.result.block({rows, cols}), whole.alpha,
                           depth.begin == 0 ? whole.beta : 1, command::Multiply::kUnlessEmulated},
                          int8};
    part.operands.partials = room_for(part.layout().bytes());
    steps.run(part);
    if (whole.left.layout.kernel.computes()) steps.run(part.operands);
  };
  for_each_part({0, whole.left.depth}, sizes.k, [&](Range depth) {
    for_each_part({0, whole.result.cols}, sizes.n, [&](Range cols) {
      for_each_part({0, whole.result.rows}, sizes.m,
                    [&](Range rows) { emit_part(rows, cols, depth); });
    });
  });
}

inline std::optional<ProductSizes> emulated_parts(const command::Multiply& product,
                                                  const Emulation& emulation) {
  const DeviceMatrix& result = product.result;
  return emulation.parts_of(result.precision, {result.rows, result.cols, product.left.depth},
                            product.left.layout.kernel.granule());
}

// Multiplies by a square block on a triangle's diagonal, or solves with it. The triangle kernel
// takes one granule at a time, and `multiply` emits the products between them.
template <class Multiplier>
void emit_diagonal_block(Steps& steps, const command::Triangle& whole, Multiplier multiply) {
  const command::Multiply& all = whole.operands;
  const Range rows{0, all.result.rows}, cols{0, all.result.cols};
  const auto emit_leaf = [&](Range leaf) {
    const auto over = [&](Range depth, Scalar alpha, Scalar beta) {
      return command::Multiply{all.left.block(leaf, depth), all.right.block(cols, depth),
                               all.result.block({leaf, cols}), alpha, beta};
    };
    const Range others = rows_needed_by(leaf, rows, {Structure::triangular, whole.lower});
    if (!others.is_empty()) multiply(over(others, whole.solves ? -1 : all.alpha, all.beta));
    // The first step to touch a row scales a right-hand side, or discards old memory.
    steps.run(command::Triangle{over(leaf, all.alpha, others.is_empty() ? all.beta : 1),
                                whole.lower, whole.solves});
  };
  for_each_part(rows, all.left.layout.kernel.granule(), emit_leaf, whole.lower != whole.solves);
}

}  // namespace offblas
