#include "offload/device_blas/schedule.hpp"

namespace offblas {
namespace {

// The part of operand A or B that the current block of a product needs. It is packed on the device
// subblock by subblock, as it arrives. A problem with two terms, as syr2k is, has two matrices
// here, one behind the other in depth.
class OperandBlock {
 public:
  OperandBlock(const Problem& problem, const TilePlan& plan, Operand operand, TileEmitter& emitter)
      : emitter_(emitter),
        layout_{plan.kernel, problem.precision(), operand},
        subblock_rows_(operand == Operand::left ? plan.subblock_m : plan.subblock_n),
        terms_(problem.terms()) {
    for (Index term = 0; term < terms_; ++term) {
      const Problem product = problem.term(term);
      matrices_[term] = operand == Operand::left ? product.a : product.b.transposed();
    }
  }

  // Chooses the rows and the depth range of the next block. If those are the present ones, the
  // packed data stays on the device.
  void select(Range rows, Range depth) {
    if (rows == block_.rows && depth == block_.cols) return;
    block_ = {rows, depth};
    packed_ = emitter_.allocate_packed(layout_, rows.size(),
                                       layout_.depth_of_terms(terms_, depth.size()));
    loaded_rows_ = 0;
  }

  // The subblock that follows the first `rows` rows, which count from the start of the block.
  Range subblock_after(Index rows) const {
    return {rows, std::min(rows + subblock_rows_, block_.rows.size())};
  }

  // Uploads and packs a subblock, unless it is on the device already.
  void load(Range subblock) {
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

  PackedView packed(Index term, Range rows) const {
    const Range depth{0, block_.cols.size()};
    return packed_.block(rows, depth.shifted(term * layout_.padded_depth(depth.size())));
  }

 private:
  // Packs a subblock of a symmetric or Hermitian `matrix`, which stores its upper triangle. The
  // subblock's own stored rows are packed first, and the mirror image of the stored columns above
  // it is then merged in.
  void load_mirrored(const MatrixView& matrix, Range subblock) {
    const Range rows = subblock.shifted(block_.rows.begin);
    const Range& depth = block_.cols;
    const auto merge_image = [&](const DeviceMatrix& stored, Range into_rows, Index first_depth) {
      DeviceMatrix image = stored.transposed();
      image.conjugated ^= matrix.shape.structure == Structure::hermitian;
      emitter_.steps().run(
          command::Pack{image, packed(0, into_rows), first_depth - depth.begin, /*merges=*/true});
    };
    if (const Block own = matrix.shape.trimmed({rows, depth}); !own.is_empty()) {
      // In a block on the diagonal, this upload also holds the mirror image that the later
      // subblocks need, so each element crosses the link only once.
      const bool is_image = block_.rows == depth;
      const DeviceMatrix stored =
          emitter_.upload_mirrored(layout_.operand, matrix, {rows, own.cols},
                                   /*is_itself=*/true, is_image);
      emitter_.steps().run(
          command::Pack{stored, packed(0, subblock), own.cols.begin - depth.begin});
      if (is_image) return merge_image(stored, {subblock.begin, depth.size()}, rows.begin);
    }
    if (const Block above = matrix.shape.trimmed({depth, rows}); !above.is_empty()) {
      merge_image(emitter_.upload_mirrored(layout_.operand, matrix, {above.rows, rows},
                                           /*is_itself=*/false, /*is_image=*/true),
                  subblock, depth.begin);
    }
  }

  TileEmitter& emitter_;
  PackedLayout layout_;
  Index subblock_rows_;
  Index terms_;
  // The operand of each term, as rows by depth. A right operand is therefore transposed.
  std::array<MatrixView, 2> matrices_;
  Block block_;
  PackedView packed_{};
  Index loaded_rows_ = 0;
};

// Rounds a range outwards to whole subblocks, because packed operands and the check's sums can be
// addressed only at a subblock's start.
Range widened(Range range, Index subblock) {
  return {range.begin - range.begin % subblock, round_up(range.end, subblock)};
}

class ProductSchedule {
 public:
  ProductSchedule(const Problem& problem, const TilePlan& plan, TileEmitter& emitter)
      : problem_(problem),
        plan_(plan),
        emitter_(emitter),
        left_(problem, plan, Operand::left, emitter),
        right_(problem, plan, Operand::right, emitter) {}

  void emit() {
    for_each_part({0, problem_.m()}, plan_.block_m, [&](Range rows) {
      for_each_part({0, problem_.n()}, plan_.block_n, [&](Range cols) {
        block_ = {rows, cols};
        if (problem_.c.shape.trimmed(block_).is_empty()) return;
        if (problem_.k() > plan_.block_k) {
          sums_ = emitter_.allocate(Pool::result, plan_.result_block_bytes);
        }
        for_each_part({0, problem_.k()}, plan_.block_k, [&](Range depth) { emit_slab(depth); });
      });
    });
  }

 private:
  // Emits one slab of the block's depth. Subblocks of A and B are uploaded in turn, so the finished
  // corner of the result grows as a square. That yields the most work for each byte uploaded: the
  // device starts after two subblocks and is soon never short of work.
  void emit_slab(Range depth) {
    depth_ = depth;
    next_sum_ = sums_.offset;
    left_.select(block_.rows, depth);
    right_.select(block_.cols, depth);
    const Index m = block_.rows.size();
    const Index n = block_.cols.size();
    for (Index rows = 0, cols = 0; rows < m || cols < n;) {
      if (cols == n || (rows < m && rows <= cols)) {
        const Range subblock = left_.subblock_after(rows);
        left_.load(subblock);
        for_each_part({0, cols}, plan_.strip_length, [&](Range part) {
          emit_strip({subblock, part});
        });
        rows = subblock.end;
      } else {
        const Range subblock = right_.subblock_after(cols);
        right_.load(subblock);
        for_each_part({0, rows}, plan_.strip_length, [&](Range part) {
          emit_strip({part, subblock});
        });
        cols = subblock.end;
      }
    }
  }

  // The device memory for one strip of the result. If the depth takes several slabs, each slab has
  // the same strips in the same order, so a running offset finds each strip's partial sums again.
  Region region_for(Index bytes) {
    if (problem_.k() <= plan_.block_k) return emitter_.allocate(Pool::result, bytes);
    const Region region{Pool::result, next_sum_, bytes};
    next_sum_ += region.bytes;
    return region;
  }

  // Whether no other strip will run beside this one, so that splitting it along the depth (split-K)
  // is the only way to fill the compute units. That holds for the last strip, and in a very small
  // block.
  bool runs_alone(const Block& strip) const {
    const Index m = block_.rows.size(), n = block_.cols.size();
    return (strip.rows.end == m && strip.cols.end == n) ||
           4 * tile_count(plan_.kernel, problem_.precision(), m, n) <= plan_.units.count;
  }

  void emit_strip(const Block& whole_strip) {
    Block strip = problem_.c.block(block_).shape.trimmed(whole_strip);
    if (strip.is_empty()) return;
    strip = {widened(strip.rows, plan_.subblock_m).within(whole_strip.rows),
             widened(strip.cols, plan_.subblock_n).within(whole_strip.cols)};
    const Block in_result{strip.rows.shifted(block_.rows.begin),
                          strip.cols.shifted(block_.cols.begin)};
    const MatrixView host = problem_.c.block(in_result);
    const Region region = region_for(round_up(host.bytes(), kAlignment));
    const DeviceMatrix sums = dense_like(host, region);
    for (Index term = 0; term < problem_.terms(); ++term) {
      emitter_.multiply({left_.packed(term, strip.rows), right_.packed(term, strip.cols), sums,
                         problem_.term(term).alpha, depth_.begin == 0 && term == 0 ? 0.0 : 1.0},
                        runs_alone(strip) ? plan_.units : ComputeUnits{});
    }
    if (depth_.end == problem_.k()) emitter_.deliver(in_result, region);
  }

  const Problem& problem_;
  const TilePlan& plan_;
  TileEmitter& emitter_;
  OperandBlock left_, right_;
  Block block_;
  Range depth_;
  Region sums_;  // Holds the block's partial result while its depth passes in several slabs.
  Index next_sum_ = 0;
};

}  // namespace

void schedule_product(const Problem& problem, const TilePlan& plan, TileEmitter& emitter) {
  ProductSchedule(problem, plan, emitter).emit();
}

}  // namespace offblas
