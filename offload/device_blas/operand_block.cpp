#include "offload/device_blas/operand_block.hpp"

namespace offblas {

OperandBlock::OperandBlock(const Problem& problem, const TilePlan& plan, Operand operand,
                           TileEmitter& emitter)
    : emitter_(emitter),
      layout_{plan.kernel, problem.precision(), operand},
      subblock_rows_(operand == Operand::left ? plan.subblock_m : plan.subblock_n),
      terms_(problem.terms()) {
  for (Index term = 0; term < terms_; ++term) {
    const Problem product = problem.term(term);
    matrices_[term] = operand == Operand::left ? product.a : product.b.transposed();
  }
}

void OperandBlock::select(Range rows, Range depth) {
  if (rows == block_.rows && depth == block_.cols) return;
  block_ = {rows, depth};
  packed_ =
      emitter_.allocate_packed(layout_, rows.size(), layout_.depth_of_terms(terms_, depth.size()));
  loaded_rows_ = 0;
}

PackedView OperandBlock::packed(Index term, Range rows) const {
  const Range depth{0, block_.cols.size()};
  return packed_.block(rows, depth.shifted(term * layout_.padded_depth(depth.size())));
}

void OperandBlock::load(Range subblock) {
  if (subblock.end <= loaded_rows_) return;
  loaded_rows_ = subblock.end;
  for (Index term = 0; term < terms_; ++term) {
    const MatrixView& matrix = matrices_[term];
    if (matrix.shape.is_mirrored()) {
      load_mirrored(matrix.shape.lower ? matrix.mirrored() : matrix, subblock);
    } else {
      const DeviceMatrix staged = emitter_.upload(
          layout_.operand, term, matrix, {subblock.shifted(block_.rows.begin), block_.cols});
      emitter_.steps().run(command::Pack{staged, packed(term, subblock)});
    }
  }
}

// Packs a subblock of a symmetric or Hermitian `matrix`, which stores its upper triangle. The
// subblock's own stored rows are packed first, and the mirror image of the stored columns above it
// is then merged in.
void OperandBlock::load_mirrored(const MatrixView& matrix, Range subblock) {
  const Range rows = subblock.shifted(block_.rows.begin);
  const Range& depth = block_.cols;
  const auto merge_image = [&](const DeviceMatrix& stored, Range into_rows, Index first_depth) {
    DeviceMatrix image = stored.transposed();
    image.conjugated ^= matrix.shape.structure == Structure::hermitian;
    emitter_.steps().run(
        command::Pack{image, packed(0, into_rows), first_depth - depth.begin, /*merges=*/true});
  };
  if (const Block own = matrix.shape.trimmed({rows, depth}); !own.is_empty()) {
    // In a block on the diagonal, this upload also holds the mirror image that the later subblocks
    // need, so each element crosses the link only once.
    const bool is_image = block_.rows == depth;
    const DeviceMatrix stored = emitter_.upload_mirrored(layout_.operand, matrix, {rows, own.cols},
                                                         /*is_itself=*/true, is_image);
    emitter_.steps().run(command::Pack{stored, packed(0, subblock), own.cols.begin - depth.begin});
    if (is_image) return merge_image(stored, {subblock.begin, depth.size()}, rows.begin);
  }
  if (const Block above = matrix.shape.trimmed({depth, rows}); !above.is_empty()) {
    merge_image(emitter_.upload_mirrored(layout_.operand, matrix, {above.rows, rows},
                                         /*is_itself=*/false, /*is_image=*/true),
                subblock, depth.begin);
  }
}

}  // namespace offblas
