#include "offload/client/schedule.hpp"

#include "offload/client/workspace.hpp"

namespace offblas {
namespace {

Range shifted(Range range, Index by) { return {range.begin + by, range.end + by}; }

// One factor's share of the current block. It arrives panel by panel.
class FactorBlock {
 public:
  FactorBlock(Factor factor, const MatrixView& matrix, Index panel_rows)
      : factor_(factor), matrix_(matrix), panel_rows_(panel_rows) {}

  // A block that is on the device already stays there.
  void select(Range rows, Range depth, Workspace& workspace) {
    if (rows == block_.rows && depth == block_.cols) return;
    block_ = {rows, depth};
    packed_ = workspace.allocate_packed(factor_, matrix_.precision, rows.size(), depth.size());
    loaded_rows_ = 0;
  }

  Range panel_after(Index rows) const {
    return {rows, std::min(rows + panel_rows_, block_.rows.size())};
  }

  void load(Range panel, Workspace& workspace, Steps& steps) {
    if (panel.end <= loaded_rows_) return;
    const MatrixView source = matrix_.block({shifted(panel, block_.rows.begin), block_.cols});
    steps.run(command::Pack{workspace.upload(source), packed(panel)});
    loaded_rows_ = panel.end;
  }

  PackedView packed(Range rows) const { return packed_.block(rows, {0, packed_.depth}); }

 private:
  Factor factor_;
  MatrixView matrix_;  // Rows by depth, so a right factor is transposed.
  Index panel_rows_;
  Block block_;
  PackedView packed_{};
  Index loaded_rows_ = 0;
};

class ProductSchedule {
 public:
  ProductSchedule(const Problem& problem, const TilePlan& plan, Steps& steps)
      : problem_(problem),
        plan_(plan),
        steps_(steps),
        workspace_(steps, plan),
        left_(Factor::left, problem.a, plan.panel_m),
        right_(Factor::right, problem.b.transposed(), plan.panel_n) {}

  void emit() {
    for_each_part({0, problem_.m()}, plan_.block_m, [&](Range rows) {
      for_each_part({0, problem_.n()}, plan_.block_n, [&](Range cols) {
        block_ = {rows, cols};
        if (problem_.k() > plan_.block_k) {
          sums_ = workspace_.allocate(Pool::result, plan_.result_block_bytes);
        }
        for_each_part({0, problem_.k()}, plan_.block_k, [&](Range depth) { emit_slab(depth); });
      });
    });
  }

 private:
  // The finished corner of the block grows as a square, which yields the most work for each byte
  // uploaded: the device starts after two panels and is soon never short of work.
  void emit_slab(Range depth) {
    depth_ = depth;
    next_sum_ = sums_.offset;
    left_.select(block_.rows, depth, workspace_);
    right_.select(block_.cols, depth, workspace_);
    const Index m = block_.rows.size();
    const Index n = block_.cols.size();
    for (Index rows = 0, cols = 0; rows < m || cols < n;) {
      if (cols == n || (rows < m && rows <= cols)) {
        const Range panel = left_.panel_after(rows);
        left_.load(panel, workspace_, steps_);
        for_each_part({0, cols}, plan_.strip_length, [&](Range part) {
          emit_strip({panel, part});
        });
        rows = panel.end;
      } else {
        const Range panel = right_.panel_after(cols);
        right_.load(panel, workspace_, steps_);
        for_each_part({0, rows}, plan_.strip_length, [&](Range part) {
          emit_strip({part, panel});
        });
        cols = panel.end;
      }
    }
  }

  // Every slab has the same strips in the same order, so each finds its partial sums again.
  Region region_for(const MatrixView& strip) {
    if (problem_.k() <= plan_.block_k) return workspace_.allocate(Pool::result, strip.bytes());
    const Region region{Pool::result, next_sum_, round_up(strip.bytes(), kAlignment)};
    next_sum_ += region.bytes;
    return region;
  }

  void emit_strip(const Block& strip) {
    const Block in_result{shifted(strip.rows, block_.rows.begin),
                          shifted(strip.cols, block_.cols.begin)};
    const MatrixView output = problem_.c.block(in_result);
    const Region region = region_for(output);
    steps_.run(command::Multiply{left_.packed(strip.rows), right_.packed(strip.cols),
                                 dense_like(output, region), problem_.alpha,
                                 depth_.begin == 0 ? 0.0 : 1.0});
    if (depth_.end == problem_.k()) steps_.download(region, problem_, in_result);
  }

  const Problem& problem_;
  const TilePlan& plan_;
  Steps& steps_;
  Workspace workspace_;
  FactorBlock left_, right_;
  Block block_;
  Range depth_;
  Region sums_;  // Holds the block's result while its depth passes in several slabs.
  Index next_sum_ = 0;
};

}  // namespace

void schedule(const Problem& problem, const TilePlan& plan, Steps& steps) {
  ProductSchedule(problem, plan, steps).emit();
}

}  // namespace offblas
