#pragma once

#include "offload/protocol/steps.hpp"
#include "problem/parts.hpp"

namespace offblas {

// These functions serve the Steps of a BLAS call and the Stream of a LAPACK routine alike.
// `room_for` gives a region of so many bytes, for partial sums or as an emulation's workspace.

// Emits a multiply on the int8 units in parts of these sizes, each with the native multiply as its
// fallback.
void emit_emulated(auto& steps, const command::Multiply& whole, const Int8Kernel& int8,
                   const ProductSizes& sizes, auto room_for) {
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

// Emits a multiply. It is emulated if that is allowed and faster, and otherwise split along the
// depth among these units if that pays.
void emit_multiply(auto& steps, command::Multiply product, const ComputeUnits& units,
                   const std::optional<Emulation>& emulation, auto room_for) {
  const PackedLayout& layout = product.left.layout;
  const ProductSizes whole{product.result.rows, product.result.cols, product.left.depth};
  if (const auto sizes = emulation
                             ? emulation->parts_of(layout.precision, whole, layout.kernel.granule())
                             : std::nullopt)
    return emit_emulated(steps, product, emulation->kernel, *sizes, room_for);
  product.split = choose_split_k(layout, product.tiles(), whole.k, units);
  if (product.split.tiles == 0) return steps.run(product);
  product.partials = room_for(product.split.tiles * product.split.parts *
                              tile_bytes(layout.kernel, layout.precision));
  steps.run(product);
  steps.run(command::Reduce{product});
}

// Multiplies by a square block on a triangle's diagonal, or solves with it. The triangle kernel
// takes one granule of rows (a tile's side) at a time, and the callback `multiply` emits the
// general products between those.
void emit_diagonal_block(auto& steps, const command::Triangle& whole, auto multiply) {
  const command::Multiply& all = whole.operands;
  const Range rows{0, all.result.rows}, cols{0, all.result.cols};
  const auto emit_leaf = [&](Range leaf) {
    const auto product_over = [&](Range depth, Scalar alpha, Scalar beta) {
      return command::Multiply{all.left.block(leaf, depth), all.right.block(cols, depth),
                               all.result.block({leaf, cols}), alpha, beta};
    };
    const Range others = rows_needed_by(leaf, rows, {Structure::triangular, whole.lower});
    if (!others.is_empty()) multiply(product_over(others, whole.solves ? -1 : all.alpha, all.beta));
    // Only the first step that touches these rows applies beta, which scales a solve's right-hand
    // side or discards a multiply's old memory. Later steps add.
    steps.run(command::Triangle{product_over(leaf, all.alpha, others.is_empty() ? all.beta : 1),
                                whole.lower, whole.solves});
  };
  for_each_part(rows, all.left.layout.kernel.granule(), emit_leaf, whole.lower != whole.solves);
}

}  // namespace offblas
