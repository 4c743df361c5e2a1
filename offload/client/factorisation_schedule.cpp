#include "offload/client/factorisation_schedule.hpp"

#include "kernels/panel_notes.hpp"

namespace offblas {
namespace {

DeviceView with_shape(DeviceView view, Structure structure) {
  view.shape = {structure, /*lower=*/true};
  return view;
}

DeviceView conjugate(DeviceView view) {
  view.conjugated = is_complex(view.precision);
  return view;
}

// All three factorisations alternate between factorising some columns and updating those behind
// them. An update is a solve with a small triangle, and then the ordinary multiply.
class FactorisationSchedule {
 public:
  FactorisationSchedule(const Problem& problem, const TilePlan& plan, Workspace& workspace)
      : problem_(problem),
        operation_(problem.operation),
        plan_(plan),
        workspace_(workspace),
        steps_(workspace.steps()) {
    const FactorisationMemory memory(problem, plan);
    matrix_ = dense(workspace.allocate(Pool::result, memory.matrix), memory.ld, problem.n())
                  .block(problem.c.whole());
    notes_ = dense(workspace.allocate(Pool::result, memory.notes), notes_per_column(operation_),
                   problem.diagonal_length());
    for (BlockSlot& slot : blocks_) {
      slot = {workspace.allocate(Pool::left, memory.triangle),
              workspace.allocate(Pool::left, memory.below),
              workspace.allocate(Pool::left, memory.adjoint),
              workspace.allocate(Pool::result, memory.gram)};
    }
    for (StripSlot& slot : strips_) {
      slot = {workspace.allocate(Pool::right, memory.known),
              workspace.allocate(Pool::right, memory.columns),
              workspace.allocate(Pool::result, memory.products),
              workspace.allocate(Pool::partials,
                                 plan.pool_bytes[index_of(Pool::partials)] / std::ssize(strips_))};
    }
  }

  DeviceFactors emit() {
    upload();
    const Index length = problem_.diagonal_length(), n = problem_.n();
    Range block{0, std::min(plan_.block_n, length)};
    factorise(block);
    for (std::size_t turn = 0, strip_turn = 0; !block.is_empty(); ++turn) {
      const Range next{block.end, std::min(block.end + plan_.block_n, length)};
      if (block.end < n) {
        const Update update = prepare(block, blocks_[1 + turn % (blocks_.size() - 1)]);
        // Look-ahead: the next block's panels come first, and overlap the rest of this update.
        if (!next.is_empty()) {
          apply(update, next, strips_[0]);
          factorise(next);
        }
        for_each_part({next.end, n}, plan_.strip_length, [&](Range strip) {
          apply(update, strip, strips_[1 + strip_turn++ % (strips_.size() - 1)]);
        });
      }
      swap_rows(block, {0, block.begin});
      block = next;
    }
    return {matrix_, notes_};
  }

 private:
  struct BlockSlot {
    Region triangle, below, adjoint, gram;
  };
  struct StripSlot {
    Region known, columns, products, partials;
  };

  // Factorised columns, packed for the updates that they make.
  struct Update {
    Range source;
    PackedView triangle{}, below{}, adjoint{};
  };

  DeviceView dense(const Region& region, Index rows, Index cols) const {
    return dense_by_columns(region, problem_.precision(), rows, cols);
  }

  PackedView packed(Factor factor, const Region& region, Index rows, Index depth) const {
    const PackedLayout layout{plan_.kernel, problem_.precision(), factor};
    return {layout, region.pool, region.offset, layout.panel_bytes(depth), rows, depth};
  }

  PackedView pack(Factor factor, const DeviceView& from, const Region& region) {
    const PackedView to = packed(factor, region, from.rows, from.cols);
    steps_.run(command::Pack{from, to});
    return to;
  }

  DeviceView from_row(Index row, Range cols) const {
    return matrix_.block({{row, problem_.m()}, cols});
  }
  DeviceView notes_on(Range cols) const { return notes_.block({{0, notes_.rows}, cols}); }

  void upload() {
    const MatrixView host = as_on_device(problem_);
    for_each_part({0, host.cols}, plan_.panel_m, [&](Range cols) {
      const Block stored = host.shape.trimmed({{0, host.rows}, cols});
      steps_.run(command::Copy{workspace_.upload(host.block(stored)), matrix_.block(stored)});
    });
  }

  // By halves, so that most of a block's own work is the multiply's too.
  void factorise(Range cols) {
    if (cols.size() <= plan_.panel_n) return factorise_panel(cols);
    const Range left{cols.begin, cols.begin + round_up(cols.size() / 2, plan_.panel_n)};
    const Range right{left.end, cols.end};
    factorise(left);
    apply(prepare(left, blocks_[0]), right, strips_[0]);
    factorise(right);
    swap_rows(right, left);
  }

  void factorise_panel(Range cols) {
    const DeviceView square = matrix_.block({cols, cols});
    const bool is_cholesky = operation_ == Operation::cholesky;
    steps_.run(command::Panel{operation_, is_cholesky ? square : from_row(cols.begin, cols),
                              notes_on(cols), cols.begin});
    if (!is_cholesky || cols.end == problem_.m()) return;
    solve(pack(Factor::left, with_shape(conjugate(square), Structure::triangular),
               blocks_[0].triangle),
          from_row(cols.end, cols).transposed(), strips_[0]);
  }

  void swap_rows(Range pivots, Range cols) {
    if (operation_ == Operation::lu && !cols.is_empty())
      steps_.run(command::SwapRows{from_row(pivots.begin, cols), notes_on(pivots), pivots.begin});
  }

  // Substitution in place. Returns the solution as a right factor.
  PackedView solve(const PackedView& triangle, const DeviceView& values, const StripSlot& slot) {
    const PackedView known = packed(Factor::right, slot.known, values.cols, values.rows);
    const Range cols{0, values.cols};
    for_each_part({0, values.rows}, plan_.kernel.granule(), [&](Range leaf) {
      const auto over = [&](Range depth, Scalar alpha) {
        return command::Multiply{triangle.block(leaf, depth), known.block(cols, depth),
                                 values.block({leaf, cols}), alpha, 1};
      };
      if (leaf.begin > 0)
        workspace_.multiply(over({0, leaf.begin}, -1), plan_.units, slot.partials);
      steps_.run(command::Triangle{over(leaf, 1), /*lower=*/true, /*solves=*/true});
    });
    return known;
  }

  // result = adjoint * columns. These sums are long and set the residual of a QR, so they go in
  // parts.
  void project(const PackedView& adjoint, const DeviceView& columns, const StripSlot& slot,
               const DeviceView& result) {
    const Index longest_sum = kLongestProjection / parts(problem_.precision());
    const PackedView right = pack(Factor::right, columns.transposed(), slot.columns);
    const Index tiles = tile_count(plan_.kernel, problem_.precision(), result.rows, result.cols);
    const DepthSplit split = split_depth(adjoint.layout, tiles, adjoint.depth, plan_.units);
    for_each_part({0, adjoint.depth}, longest_sum * (split.tiles == tiles ? split.parts : 1),
                  [&](Range depth) {
                    workspace_.multiply({adjoint.block({0, adjoint.rows}, depth),
                                         right.block({0, right.rows}, depth), result, 1,
                                         depth.begin == 0 ? 0.0 : 1.0},
                                        plan_.units, slot.partials);
                  });
  }

  Update prepare(Range source, const BlockSlot& slot) {
    if (operation_ == Operation::qr) return prepare_reflectors(source, slot);
    Update update{source};
    if (operation_ == Operation::lu)
      update.triangle = pack(
          Factor::left, with_shape(matrix_.block({source, source}), Structure::unit_triangular),
          slot.triangle);
    if (source.end < problem_.m())
      update.below = pack(Factor::left, from_row(source.end, source), slot.below);
    return update;
  }

  // Together the reflectors V take V * inverse(S) * adjoint(V) * c from c, where S is the lower
  // triangle of adjoint(V) * V with 1 / conj(tau) on its diagonal.
  Update prepare_reflectors(Range source, const BlockSlot& slot) {
    const DeviceView reflectors =
        with_shape(from_row(source.begin, source), Structure::unit_triangular);
    const DeviceView gram = dense(slot.gram, source.size(), source.size());
    Update update{source};
    update.below = pack(Factor::left, reflectors, slot.below);
    update.adjoint = pack(Factor::left, conjugate(reflectors.transposed()), slot.adjoint);
    project(update.adjoint, reflectors, strips_[0], gram);
    steps_.run(
        command::Copy{notes_.block({{kInverseTauNote, kInverseTauNote + 1}, source}).transposed(),
                      gram.diagonal()});
    update.triangle = pack(Factor::left, with_shape(gram, Structure::triangular), slot.triangle);
    return update;
  }

  void apply(const Update& update, Range cols, const StripSlot& slot) {
    const Range& source = update.source;
    const auto subtract = [&](const PackedView& left, const PackedView& right) {
      if (left.rows > 0)
        workspace_.multiply({left, right, from_row(problem_.m() - left.rows, cols), -1, 1},
                            plan_.units, slot.partials);
    };
    if (operation_ == Operation::lu) {
      swap_rows(source, cols);
      subtract(update.below, solve(update.triangle, matrix_.block({source, cols}), slot));
    } else if (operation_ == Operation::cholesky) {
      // Rows must begin with a tile. Those above the diagonal hold nothing that is ever read.
      const Index skipped =
          (cols.begin - source.end) / plan_.kernel.granule() * plan_.kernel.granule();
      subtract(update.below.block({skipped, update.below.rows}, {0, source.size()}),
               pack(Factor::right, conjugate(matrix_.block({cols, source})), slot.known));
    } else {
      const DeviceView products = dense(slot.products, source.size(), cols.size());
      project(update.adjoint, from_row(source.begin, cols), slot, products);
      subtract(update.below, solve(update.triangle, products, slot));
    }
  }

  const Problem& problem_;
  Operation operation_;
  const TilePlan& plan_;
  Workspace& workspace_;
  Steps& steps_;
  DeviceView matrix_, notes_;
  std::array<BlockSlot, FactorisationMemory::kBlockSlots> blocks_;
  std::array<StripSlot, FactorisationMemory::kStripSlots> strips_;
};

}  // namespace

DeviceFactors schedule_factorisation(const Problem& problem, const TilePlan& plan,
                                     Workspace& workspace) {
  return FactorisationSchedule(problem, plan, workspace).emit();
}

}  // namespace offblas
